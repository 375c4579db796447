import type { AssetFilter, AssetKind, FreshnessStatus, Sensitivity } from "@/generated/graphql";

/** Each facet's parameter in the address, and its name in the API. */
export const facetFields = {
  kind: "kinds",
  namespace: "namespaces",
  owner: "owners",
  tag: "tags",
  fieldTag: "fieldTags",
  effectiveSensitivity: "effectiveSensitivities",
  freshness: "freshness",
} as const;

export type Facet = keyof typeof facetFields;

/** These have no facet, and come only from a link. `sensitivity` is the asset's declared level. */
const linkedParams = ["sensitivity", "fieldSensitivity", "fieldTerm"] as const;

/** A parameter that lists values. An export takes it under the same name. */
export type ListParam = Facet | (typeof linkedParams)[number];

export const listParams = [...Object.keys(facetFields), ...linkedParams] as ListParam[];

/** The change to the address that lifts every filter. */
export const noFilters = Object.fromEntries(
  [...listParams, "unowned", "removed"].map((key) => [key, null]),
);

/** The filter that an address asks for. The server checks the values. */
export function toFilter(params: URLSearchParams) {
  // An edit by filter refuses an empty list, lest it reach everything by mistake.
  const list = <Value extends string>(param: ListParam) =>
    params.has(param) ? (params.getAll(param) as Value[]) : undefined;
  return {
    kinds: list<AssetKind>("kind"),
    namespaces: list("namespace"),
    owners: list("owner"),
    tags: list("tag"),
    sensitivities: list<Sensitivity>("sensitivity"),
    effectiveSensitivities: list<Sensitivity>("effectiveSensitivity"),
    fieldSensitivities: list<Sensitivity>("fieldSensitivity"),
    fieldTags: list("fieldTag"),
    fieldTerms: list("fieldTerm"),
    freshness: list<FreshnessStatus>("freshness"),
    unowned: params.has("unowned") || undefined,
    // Whoever looks into the past may be after an asset that has gone since.
    includeRemoved: params.has("removed") || params.has("asOf"),
  } satisfies AssetFilter;
}

/** Where to get the assets that pass the same filter as CSV. */
export function exportPath(params: URLSearchParams) {
  const query = new URLSearchParams(
    [...params].filter(([key]) => listParams.includes(key as ListParam)),
  );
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
