import type { SearchResultFragment } from "@/generated/graphql";
import { assetPath, fieldPath } from "@/lib/paths";

/** A hit on a column opens at that column. */
export function hitPath({ asset, matchedFields: [field] }: SearchResultFragment) {
  return field ? fieldPath(asset.id, field) : assetPath(asset.id);
}
