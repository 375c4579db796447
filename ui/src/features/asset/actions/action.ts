import type { AssetPageFragment } from "@/generated/graphql";

/** What each dialog of the asset's menu is given. */
export interface ActionProps {
  asset: AssetPageFragment;
  onClose: () => void;
}
