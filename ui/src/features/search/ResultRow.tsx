import { AssetName } from "@/catalog/AssetName";
import { KindIcon, kinds } from "@/catalog/Kind";
import { Owners } from "@/catalog/Owners";
import { Checkbox } from "@/components/Form";
import { Link } from "@/components/Link";
import type { SearchResultFragment } from "@/generated/graphql";
import { cn } from "@/lib/cn";
import { plainText } from "@/lib/plainText";
import { HitBadges } from "./HitBadges";
import { hitPath } from "./hitPath";

interface Props {
  hit: SearchResultFragment;
  selected: boolean;
  onToggle: () => void;
}

export function ResultRow({ hit, selected, onToggle }: Props) {
  const { asset, matchedFields } = hit;
  return (
    <li
      className={cn(
        "relative flex items-start border-b px-4 py-2.5 hover:bg-subtle has-[[data-arrow-stop]:focus-visible]:bg-hover md:px-6",
        selected && "bg-accent-soft/50",
      )}
    >
      <Checkbox
        aria-label={`Select ${asset.name}`}
        checked={selected}
        onChange={onToggle}
        className="relative z-1 h-5 pr-3"
      />
      <KindIcon kind={asset.kind} className="mt-0.5 mr-2.5" />
      <div className="min-w-0 flex-1">
        <div className="flex flex-wrap items-start justify-between gap-x-3">
          {/* The link is stretched over the whole row. */}
          <Link
            data-arrow-stop
            to={hitPath(hit)}
            className="min-w-0 font-semibold wrap-anywhere after:absolute after:inset-0"
          >
            <AssetName name={asset.name} />
          </Link>
          <HitBadges asset={asset} />
        </div>
        {asset.description && (
          <p className="truncate text-muted">
            <bdi>{plainText(asset.description)}</bdi>
          </p>
        )}
        <div className="mt-0.5 flex flex-wrap gap-x-4 text-xs text-faint">
          <span className="truncate">
            {kinds[asset.kind].label} in <bdi>{asset.namespace}</bdi>
          </span>
          <span className="relative max-w-full">
            <Owners owners={asset.owners} />
          </span>
          {matchedFields.length > 0 && (
            <span className="truncate">
              Has{" "}
              <bdi className="font-mono text-accent">{matchedFields.slice(0, 3).join(", ")}</bdi>
            </span>
          )}
        </div>
      </div>
    </li>
  );
}
