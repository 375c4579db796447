import type { DoubtDetailsFragment } from "@/generated/graphql";
import { cn } from "@/lib/cn";
import { AssetLink } from "../AssetLink";
import { Owners } from "../Owners";

interface Props {
  label: string;
  doubts: readonly DoubtDetailsFragment[];
  className?: string;
}

/** What lineage does not show: where, why, and what would settle it. */
export function DoubtList({ label, doubts, className }: Props) {
  return (
    // A long list scrolls, and the keyboard must reach it even if it holds no link.
    <ul aria-label={label} tabIndex={0} className={cn("divide-y rounded-lg border", className)}>
      {doubts.map(({ reason, remedy, asset, job }, index) => (
        <li key={index} className="space-y-0.5 px-3 py-2 wrap-anywhere">
          {asset && (
            <div className="flex flex-wrap items-center gap-x-4 text-muted">
              <AssetLink asset={asset} tab="lineage" />
              {job && job.id !== asset.id && (
                <AssetLink asset={job} tab="runs" className="font-normal text-muted" />
              )}
              <span className="max-w-full md:ml-auto">
                <Owners owners={asset.owners} />
              </span>
            </div>
          )}
          <p>{reason}</p>
          <p className="text-muted">
            <span className="font-medium">To settle it:</span> {remedy}
          </p>
        </li>
      ))}
    </ul>
  );
}
