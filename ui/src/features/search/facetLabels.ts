import { freshnessLabels } from "@/catalog/FreshnessBadge";
import { ownerName } from "@/catalog/Owners";
import type { FreshnessStatus } from "@/generated/graphql";
import { sentenceCase } from "@/lib/format";
import type { ListParam } from "./filter";

export const paramLabels: Record<ListParam, string> = {
  kind: "Kind",
  namespace: "Namespace",
  owner: "Owner",
  tag: "Tag",
  fieldTag: "Field tag",
  fieldTerm: "Field term",
  effectiveSensitivity: "Sensitivity",
  sensitivity: "Declared sensitivity",
  fieldSensitivity: "Field sensitivity",
  freshness: "Freshness",
};

export function valueLabel(param: ListParam, value: string) {
  switch (param) {
    case "kind":
      return value === "API" ? value : sentenceCase(value);
    case "sensitivity":
    case "effectiveSensitivity":
    case "fieldSensitivity":
      return sentenceCase(value);
    case "freshness":
      return freshnessLabels[value as FreshnessStatus] ?? value;
    case "owner":
      return ownerName(value);
    default:
      return value;
  }
}
