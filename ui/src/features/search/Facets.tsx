import { useState } from "react";
import { useAddress } from "@/lib/address";
import { paramLabels, valueLabel } from "./facetLabels";
import { FacetGroup, FacetOption } from "./FacetOption";
import type { Facet } from "./filter";
import { NamespaceTree } from "./NamespaceTree";
import { useFacet } from "./useFacet";

const LISTED: Facet[] = ["kind", "owner", "freshness", "effectiveSensitivity", "tag", "fieldTag"];
const SHOWN_AT_FIRST = 5;

export function Facets() {
  const [params, update] = useAddress();
  const flag = (key: string) => ({
    checked: params.has(key),
    onToggle: () => update({ [key]: params.has(key) ? null : "1" }),
  });
  return (
    <div className="space-y-4 px-3 py-5">
      <NamespaceTree />
      {LISTED.map((facet) => (
        <FacetList key={facet} facet={facet} />
      ))}
      <FacetGroup title="More">
        <FacetOption label="Only without an owner" {...flag("unowned")} />
        <FacetOption label="Include removed" {...flag("removed")} />
      </FacetGroup>
    </div>
  );
}

function FacetList({ facet }: { facet: Facet }) {
  const { counts, chosen, toggle } = useFacet(facet);
  const [expanded, setExpanded] = useState(false);
  if (counts.length === 0) return null;
  const shown = counts.filter(
    ({ value }, index) => expanded || index < SHOWN_AT_FIRST || chosen.includes(value),
  );
  return (
    <FacetGroup title={paramLabels[facet]}>
      {shown.map(({ value, count }) => (
        <FacetOption
          key={value}
          label={valueLabel(facet, value)}
          count={count}
          checked={chosen.includes(value)}
          onToggle={() => toggle(value)}
        />
      ))}
      {(expanded || shown.length < counts.length) && (
        <button
          type="button"
          className="h-6 pr-2 pl-7.5 text-xs text-muted hover:text-accent"
          onClick={() => setExpanded(!expanded)}
        >
          {expanded ? "Show fewer" : `Show ${counts.length - shown.length} more`}
        </button>
      )}
    </FacetGroup>
  );
}
