import { AssetLink } from "@/catalog/AssetLink";
import { FreshnessBadge } from "@/catalog/FreshnessBadge";
import { MoreCauses } from "@/catalog/MoreCauses";
import { Owners } from "@/catalog/Owners";
import { endedBadly } from "@/catalog/runs";
import { Link } from "@/components/Link";
import { Time } from "@/components/Time";
import type { GovBreachFragment, GovCauseFragment } from "@/generated/graphql";
import { formatMinutes } from "@/lib/format";
import { assetPath } from "@/lib/paths";

export function Breach({ asset }: { asset: GovBreachFragment }) {
  const { freshness, slaFreshnessMinutes } = asset;
  if (!freshness) return null;
  const { minutesLate, lastUpdatedAt, reportedBy, job, causes, causeCount } = freshness;
  return (
    <li className="grid gap-x-6 gap-y-3 p-4 lg:grid-cols-2">
      <div className="min-w-0 space-y-1.5">
        <div className="flex flex-wrap items-center gap-2">
          <AssetLink asset={asset} />
          <FreshnessBadge status="STALE" minutesLate={minutesLate} />
        </div>
        <p className="text-muted">
          Due every {formatMinutes(slaFreshnessMinutes ?? 0)}. Last updated{" "}
          {lastUpdatedAt && <Time value={lastUpdatedAt} exact />},{" "}
          {job ? (
            <>
              by <bdi>{job.name}</bdi>
            </>
          ) : (
            `as reported by ${reportedBy === "person" ? "a person" : reportedBy}`
          )}
          .
        </p>
        <div className="flex flex-wrap gap-x-4">
          <Owners owners={asset.owners} />
          <Link
            className="link"
            to={assetPath(asset.id, "lineage", { direction: "downstream", depth: "all" })}
          >
            Who else is affected
          </Link>
        </div>
      </div>
      <div className="min-w-0 space-y-2 rounded-md bg-subtle px-3 py-2">
        {causes.length === 0 && (
          <p className="text-muted">Nothing upstream is known to have failed or to be late.</p>
        )}
        {causes.map((cause) => (
          <Cause key={cause.id} cause={cause} />
        ))}
        <MoreCauses assetId={asset.id} count={causeCount - causes.length} />
      </div>
    </li>
  );
}

function Cause({ cause }: { cause: GovCauseFragment }) {
  const run = cause.runs?.nodes[0];
  const failure = endedBadly(run) ? run : undefined;
  const minutesLate = cause.freshness?.minutesLate;
  return (
    <div className="space-y-1">
      <div className="flex flex-wrap items-center gap-x-2 text-muted">
        Because <AssetLink asset={cause} tab={run ? "runs" : undefined} />
        <span className="flex-1 whitespace-nowrap">
          {failure || !minutesLate ? (
            <>failed {failure?.endedAt && <Time value={failure.endedAt} />}</>
          ) : (
            `is ${formatMinutes(minutesLate)} late`
          )}
        </span>
        <Owners owners={cause.owners} />
      </div>
      {failure?.error && (
        <p className="line-clamp-3 font-mono text-xs wrap-anywhere text-bad">
          <bdi>{failure.error}</bdi>
        </p>
      )}
    </div>
  );
}
