import { useRead } from "@/api/hooks";
import { SearchCountsDocument } from "@/generated/graphql";
import { useAddress } from "@/lib/address";
import { facetFields, toFilter, toggled, type Facet } from "./filter";

/**
 * A facet's values with their counts. Its own choices are left out of the filter, or choosing one
 * value would hide the others. Facets with no choice ask the same question, and share one request.
 */
export function useFacet(facet: Facet) {
  const [params, update] = useAddress();
  const field = facetFields[facet];
  const variables = {
    query: params.get("q") ?? "",
    filter: { ...toFilter(params), [field]: undefined },
  };
  const counts =
    useRead(SearchCountsDocument, variables, { keepPrevious: true }).data?.search?.facets[field] ??
    [];

  const chosen = params.getAll(facet);
  const unmatched = chosen.filter((value) => !counts.some((count) => count.value === value));
  return {
    counts: [...counts, ...unmatched.map((value) => ({ value, count: 0 }))],
    chosen,
    toggle: (...values: string[]) => update({ [facet]: toggled(chosen, values) }),
  };
}
