import type { AssetAttributeFragment, AssetPageFragment } from "@/generated/graphql";

/** What an edit is made to: an asset, or one of its fields. */
export interface Target {
  asset: Pick<AssetPageFragment, "id" | "editRevision" | "canEdit" | "asOf">;
  field?: string;
  attributes: AssetAttributeFragment[];
}

/** The value that shows for a key, and the source's value that it hides, if it is a person's. */
export function valuesOf({ attributes }: Target, key: string) {
  const [shown, next] = attributes.filter((attribute) => attribute.key === key);
  return { shown, hidden: shown?.origin === "PERSON" ? next : undefined };
}

export const PAST_REFUSAL = "The past cannot be edited.";

export function editRefusal({ asOf, canEdit }: Target["asset"]) {
  if (asOf) return PAST_REFUSAL;
  return canEdit ? undefined : "Only a steward or one of its owners may edit this asset.";
}
