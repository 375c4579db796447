import { ChevronRight } from "lucide-react";
import { useState } from "react";
import { splitNamespace } from "@/catalog/names";
import type { SearchCountFragment } from "@/generated/graphql";
import { cn } from "@/lib/cn";
import { FacetGroup, FacetOption } from "./FacetOption";
import { useFacet } from "./useFacet";

/** Namespaces under their platforms: `postgres`, and then each server. */
export function NamespaceTree() {
  const { counts, chosen, toggle } = useFacet("namespace");
  if (counts.length === 0) return null;
  const platforms = new Map<string, SearchCountFragment[]>();
  for (const count of counts) {
    const { platform } = splitNamespace(count.value);
    platforms.set(platform, [...(platforms.get(platform) ?? []), count]);
  }
  return (
    <FacetGroup title="Namespace">
      {[...platforms].map(([platform, namespaces]) => (
        <Branch
          key={platform}
          platform={platform}
          namespaces={namespaces}
          chosen={chosen}
          toggle={toggle}
        />
      ))}
    </FacetGroup>
  );
}

interface BranchProps {
  platform: string;
  namespaces: SearchCountFragment[];
  chosen: string[];
  toggle: (...values: string[]) => void;
}

function Branch({ platform, namespaces, chosen, toggle }: BranchProps) {
  const values = namespaces.map(({ value }) => value);
  const [open, setOpen] = useState(values.some((value) => chosen.includes(value)));
  return (
    <>
      <div className="flex">
        <button
          type="button"
          aria-label={`Namespaces of ${platform}`}
          aria-expanded={open}
          onClick={() => setOpen(!open)}
          className="grid w-6 shrink-0 place-items-center rounded-md text-faint hover:bg-hover"
        >
          <ChevronRight className={cn("size-3.5", open && "rotate-90")} />
        </button>
        <FacetOption
          label={platform}
          count={namespaces.reduce((sum, { count }) => sum + count, 0)}
          checked={values.every((value) => chosen.includes(value))}
          onToggle={() => toggle(...values)}
        />
      </div>
      {open && (
        <div className="ml-9.5 border-l pl-1">
          {namespaces.map(({ value, count }) => (
            <FacetOption
              key={value}
              label={splitNamespace(value).place}
              count={count}
              checked={chosen.includes(value)}
              onToggle={() => toggle(value)}
            />
          ))}
        </div>
      )}
    </>
  );
}
