import type { AssetFilter, AssetKind, FreshnessStatus, Sensitivity } from "@/generated/graphql";

/** Each facet's parameter in the address, and its name in the API. */
export const facetFields = {
  kind: "kinds",
  namespace: "namespaces",
  owner: "owners",
  tag: "tags",
  sensitivity: "sensitivities",
  freshness: "freshness",
} as const;

export type Facet = keyof typeof facetFields;

export const facets = Object.keys(facetFields) as Facet[];

/** The change to the address that lifts every filter. */
export const noFilters = Object.fromEntries(
  [...facets, "unowned", "removed"].map((key) => [key, null]),
);

/** The filter that an address asks for. The server checks the values. */
export function toFilter(params: URLSearchParams) {
  // An edit by filter refuses an empty list, lest it reach everything by mistake.
  const list = <Value extends string>(facet: Facet) =>
    params.has(facet) ? (params.getAll(facet) as Value[]) : undefined;
  return {
    kinds: list<AssetKind>("kind"),
    namespaces: list("namespace"),
    owners: list("owner"),
    tags: list("tag"),
    sensitivities: list<Sensitivity>("sensitivity"),
    freshness: list<FreshnessStatus>("freshness"),
    unowned: params.has("unowned") || undefined,
    // Whoever looks into the past may be after an asset that has gone since.
    includeRemoved: params.has("removed") || params.has("asOf"),
  } satisfies AssetFilter;
}

/** Where to get the assets that pass the same filter as CSV. */
export function exportPath(params: URLSearchParams) {
  const query = new URLSearchParams([...params].filter(([key]) => facets.includes(key as Facet)));
  const { unowned, includeRemoved } = toFilter(params);
  if (unowned) query.set("unowned", "true");
  if (includeRemoved) query.set("includeRemoved", "true");
  return `/api/v1/export?${query.toString()}`;
}

/** Takes the items out if the list has them all, and otherwise puts them in. */
export function toggled(list: readonly string[], items: readonly string[]) {
  const others = list.filter((item) => !items.includes(item));
  return items.every((item) => list.includes(item)) ? others : [...others, ...items];
}
