import { FreshnessBadge } from "@/catalog/FreshnessBadge";
import { SensitivityBadge } from "@/catalog/SensitivityBadge";
import { Badge } from "@/components/Badge";
import type { AssetSummaryFragment } from "@/generated/graphql";

/** What bears on whether to trust a hit. */
export function HitBadges({ asset }: { asset: AssetSummaryFragment }) {
  return (
    <span className="flex flex-wrap justify-end gap-1.5">
      {asset.removedAt && <Badge>Removed</Badge>}
      {asset.deprecation && <Badge tone="warn">Deprecated</Badge>}
      {asset.sensitivity && <SensitivityBadge level={asset.sensitivity} />}
      {asset.freshness && asset.freshness.status !== "UNKNOWN" && (
        <FreshnessBadge {...asset.freshness} />
      )}
    </span>
  );
}
