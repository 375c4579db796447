import { AssetLink } from "@/catalog/AssetLink";
import { Link } from "@/components/Link";
import { Notice } from "@/components/Notice";
import { Section } from "@/components/Page";
import { Time } from "@/components/Time";
import type { AssetPageFragment } from "@/generated/graphql";
import { formatDays, formatMinutes, sentenceCase } from "@/lib/format";
import { fieldPath } from "@/lib/paths";
import { LabelRows } from "../edit/LabelRows";
import * as properties from "../edit/properties";
import { Fact, PropertyRow } from "../edit/PropertyRow";
import { UNCONFIRMED_REFUSAL, type Target } from "../edit/target";
import { CustomAttributes } from "./CustomAttributes";
import { OwnerList } from "./OwnerList";

const NOTE = "mt-1 text-xs text-faint";

export function Details({ asset, target }: { asset: AssetPageFragment; target: Target }) {
  const { owners, slaFreshnessMinutes: sla, retentionDays, freshness, lockQueue, aliases } = asset;
  const declaredOn = asset.effectiveSensitivity?.inherited
    ? null
    : asset.effectiveSensitivity?.field;
  return (
    <div className="min-w-0 space-y-5">
      <Section title="Governance">
        {asset.canEdit && !asset.canGovern && (
          <Notice className="mb-3">{UNCONFIRMED_REFUSAL}</Notice>
        )}
        <dl className="border-t pt-1">
          <PropertyRow target={target} property={properties.owners}>
            {owners.length > 0 && <OwnerList asset={asset} />}
          </PropertyRow>
          <PropertyRow target={target} property={properties.sla}>
            {sla !== null && `Fresh within ${formatMinutes(sla)}`}
          </PropertyRow>
          <PropertyRow target={target} property={properties.retention}>
            {retentionDays !== null && formatDays(retentionDays)}
          </PropertyRow>
          <LabelRows
            target={target}
            labels={asset}
            sensitivityNote={
              declaredOn && (
                <p className={NOTE}>
                  Declared on its field{" "}
                  <Link to={fieldPath(asset.id, declaredOn)} className="link">
                    <bdi>{declaredOn}</bdi>
                  </Link>
                </p>
              )
            }
          />
        </dl>
      </Section>
      <Section title="About">
        <dl className="border-t pt-1">
          {freshness && <LastUpdate isJob={asset.kind === "JOB"} freshness={freshness} />}
          {lockQueue && lockQueue.length > 0 && (
            <Fact label="Locks">
              {lockQueue.map(({ id, mode, state, holder }) => (
                <p key={id}>
                  {sentenceCase(mode)}, {state === "WAITING" ? "awaited" : "held"} by{" "}
                  <bdi>{holder}</bdi>
                </p>
              ))}
            </Fact>
          )}
          <Fact label="Source">{asset.source}</Fact>
          <Fact label="First seen">
            <Time value={asset.createdAt} exact />
          </Fact>
          {aliases.length > 0 && (
            <Fact label="Other names">
              {aliases.map(({ namespace, name }) => (
                <p key={namespace + name} className="not-last:mb-1.5">
                  <bdi>{name}</bdi>
                  <span className="block text-xs text-faint">
                    <bdi>{namespace}</bdi>
                  </span>
                </p>
              ))}
            </Fact>
          )}
        </dl>
      </Section>
      <CustomAttributes target={target} />
    </div>
  );
}

interface LastUpdateProps {
  isJob: boolean;
  freshness: NonNullable<AssetPageFragment["freshness"]>;
}

/** When the data last changed, and how that is known. */
function LastUpdate({ isJob, freshness: { lastUpdatedAt, job, reportedBy } }: LastUpdateProps) {
  return (
    <Fact label={isJob ? "Last success" : "Data updated"}>
      {lastUpdatedAt ? (
        <Time value={lastUpdatedAt} exact />
      ) : (
        <span className="text-faint">None seen</span>
      )}
      {lastUpdatedAt && !isJob && (
        <p className={NOTE}>
          {job ? (
            <AssetLink asset={job} tab="runs" className="font-normal text-faint" />
          ) : (
            `Reported by ${reportedBy === "person" ? "a person" : reportedBy}`
          )}
        </p>
      )}
    </Fact>
  );
}
