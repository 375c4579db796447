import { Archive, ClockAlert, Trash2 } from "lucide-react";
import { AssetLink } from "@/catalog/AssetLink";
import { FreshnessBadge } from "@/catalog/FreshnessBadge";
import { MoreCauses } from "@/catalog/MoreCauses";
import { Owners } from "@/catalog/Owners";
import { endedBadly } from "@/catalog/runs";
import { Link } from "@/components/Link";
import { Markdown } from "@/components/Markdown";
import { Notice } from "@/components/Notice";
import { Time } from "@/components/Time";
import type {
  AssetContextFragment,
  AssetPageFragment,
  AssetSuspectFragment,
} from "@/generated/graphql";
import { formatMinutes } from "@/lib/format";
import { assetPath } from "@/lib/paths";
import { UpstreamSchemaChanges } from "./UpstreamSchemaChanges";

const failedRun = ({ runs }: Pick<AssetSuspectFragment, "runs">) => runs?.nodes.find(endedBadly);

interface Props {
  asset: AssetPageFragment;
  context?: AssetContextFragment | null;
}

/** Every reason to think twice before using the asset. */
export function Warnings({ asset, context }: Props) {
  const { removedAt, deprecation, freshness, slaFreshnessMinutes: sla } = asset;
  const causes = context?.freshness?.causes ?? [];
  const unlistedCauses = (context?.freshness?.causeCount ?? 0) - causes.length;
  const failedMakers = (context?.makers?.nodes ?? [])
    .map((node) => node.asset)
    .filter((maker) => failedRun(maker) && !causes.some(({ id }) => id === maker.id));
  const ownFailure = context && failedRun(context);
  return (
    <div className="space-y-2 empty:hidden">
      {removedAt && (
        <Notice tone="bad" icon={Trash2} title="Removed from its source">
          It was found to be gone on <Time value={removedAt} exact />. Its notes and history are
          kept.
        </Notice>
      )}
      {deprecation && (
        <Notice tone="warn" icon={Archive} title="Deprecated">
          {deprecation.note && <Markdown>{deprecation.note}</Markdown>}
          {deprecation.replacement && (
            <p className="mt-1">
              Use <AssetLink asset={deprecation.replacement} /> instead.
            </p>
          )}
          <p className="mt-1 text-xs text-muted">
            By <bdi>{deprecation.setBy}</bdi> · <Time value={deprecation.setAt} />
          </p>
        </Notice>
      )}
      {freshness?.status === "STALE" && (
        <Notice
          tone="bad"
          icon={ClockAlert}
          title={`${formatMinutes(freshness.minutesLate ?? 0)} late, against an SLA of ${formatMinutes(sla ?? 0)}`}
        >
          {freshness.dueAt && (
            <>
              It was due on <Time value={freshness.dueAt} exact />.{" "}
            </>
          )}
          {context &&
            (causes.length > 0
              ? `The furthest ${causes.length === 1 ? "cause" : "causes"} upstream:`
              : "Nothing upstream is known to explain it.")}
          <Suspects assets={causes} />
          <MoreCauses assetId={asset.id} count={unlistedCauses} />
          {freshness.lastUpdatedAt && (
            <UpstreamSchemaChanges id={asset.id} since={freshness.lastUpdatedAt} />
          )}
          <Link
            to={assetPath(asset.id, "lineage", { direction: "downstream", depth: "all" })}
            className="mt-2 inline-block link text-ink"
          >
            See who else is affected
          </Link>
        </Notice>
      )}
      {/* Beside a list that is cut short, these could be the very causes that it counts. */}
      {failedMakers.length > 0 && unlistedCauses === 0 && (
        <Notice tone="warn" title="Fed by a job whose last run failed">
          <Suspects assets={failedMakers} />
        </Notice>
      )}
      {ownFailure && (
        <Notice tone="bad" title="Its last run failed">
          <span className="font-mono text-xs">{ownFailure.error}</span>
        </Notice>
      )}
    </div>
  );
}

function Suspects({ assets }: { assets: AssetSuspectFragment[] }) {
  return assets.map((asset) => {
    const run = failedRun(asset);
    return (
      <div key={asset.id} className="mt-2 rounded-md bg-surface px-3 py-2">
        <div className="flex flex-wrap items-center gap-x-4 gap-y-1 text-muted">
          <AssetLink asset={asset} tab={run && "runs"} />
          <Owners owners={asset.owners} />
          {run?.endedAt && (
            <span>
              Failed <Time value={run.endedAt} />
            </span>
          )}
          {asset.freshness?.status === "STALE" && <FreshnessBadge {...asset.freshness} />}
        </div>
        {run?.error && <p className="mt-1 line-clamp-6 font-mono text-xs text-bad">{run.error}</p>}
      </div>
    );
  });
}
