export const signInPath = ({ pathname, search }: { pathname: string; search: string }) =>
  `/sign-in?next=${encodeURIComponent(pathname + search)}`;

/** Where to go after signing in. It comes from the address, so it may not lead to another site. */
export function returnPath(next: unknown) {
  return typeof next === "string" && /^\/(?![/\\\s])/.test(next) ? next : "/";
}
