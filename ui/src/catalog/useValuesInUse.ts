import { useRead } from "@/api/hooks";
import { SuggestValuesDocument } from "@/generated/graphql";

/** The commonest values across the catalog, to offer as choices. None until they have loaded. */
export function useValuesInUse(facet: "namespaces" | "owners" | "tags") {
  const facets = useRead(SuggestValuesDocument, {}).data?.search?.facets;
  return facets?.[facet].map(({ value }) => value) ?? [];
}
