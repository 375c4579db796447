import { CallerDocument, type Role } from "@/generated/graphql";
import { useRead } from "./hooks";
import { useSignInSettings } from "./signInSettings";

export const READ_ONLY = "This server is read-only, and has no way to sign in.";

export const useCaller = () => useRead(CallerDocument, {}).data?.caller;

/** Whether every caller is a viewer, and no token can make one more than that. */
export function useIsReadOnly() {
  const caller = useCaller();
  const settings = useSignInSettings().data;
  return settings?.authentication === false && caller?.roles.includes("ADMIN") === false;
}

/** Why the caller may not do what needs one of these roles, or undefined if they may. */
export function useRoleRefusal(...roles: Role[]) {
  const caller = useCaller();
  const isReadOnly = useIsReadOnly();
  if (isReadOnly) return READ_ONLY;
  if (caller?.roles.some((role) => role === "ADMIN" || roles.includes(role))) return undefined;
  return `This needs the ${roles.join(" or ").toLowerCase()} role.`;
}
