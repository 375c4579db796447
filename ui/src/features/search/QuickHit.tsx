import { AssetName } from "@/catalog/AssetName";
import { KindIcon, kinds } from "@/catalog/Kind";
import type { SearchResultFragment } from "@/generated/graphql";
import { HitBadges } from "./HitBadges";

export function QuickHit({
  hit: {
    asset,
    matchedFields: [field],
  },
}: {
  hit: SearchResultFragment;
}) {
  const details = [
    kinds[asset.kind].label,
    asset.namespace,
    ...asset.owners.map(({ name }) => name),
  ];
  return (
    <>
      <KindIcon kind={asset.kind} />
      <span className="min-w-0 flex-1">
        <span className="block truncate font-medium">
          <AssetName name={asset.name} />
          {field && <bdi className="ml-2 font-mono text-xs font-normal text-accent">{field}</bdi>}
        </span>
        <span className="block truncate text-xs text-faint">{details.join(" · ")}</span>
      </span>
      <span className="max-sm:hidden">
        <HitBadges asset={asset} />
      </span>
    </>
  );
}
