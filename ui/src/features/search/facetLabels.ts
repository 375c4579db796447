import { freshnessLabels } from "@/catalog/FreshnessBadge";
import { ownerName } from "@/catalog/Owners";
import type { FreshnessStatus } from "@/generated/graphql";
import { sentenceCase } from "@/lib/format";
import type { Facet } from "./filter";

export function valueLabel(facet: Facet, value: string) {
  switch (facet) {
    case "kind":
      return value === "API" ? value : sentenceCase(value);
    case "sensitivity":
      return sentenceCase(value);
    case "freshness":
      return freshnessLabels[value as FreshnessStatus] ?? value;
    case "owner":
      return ownerName(value);
    default:
      return value;
  }
}
