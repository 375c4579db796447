/** `shop.public.orders` is `shop.public.` and `orders`. */
export function splitName(name: string) {
  const start = name.includes(" ") ? 0 : name.search(/[^./]+[./]*$/);
  return [name.slice(0, Math.max(start, 0)), name.slice(Math.max(start, 0))] as const;
}

/** `postgres://db:5432` is the platform `postgres` and the place `db:5432`. */
export function splitNamespace(namespace: string) {
  const [, platform, place] = /^(.+?):\/\/(.*)$/.exec(namespace) ?? [];
  return { platform: platform ?? "other", place: place || namespace };
}
