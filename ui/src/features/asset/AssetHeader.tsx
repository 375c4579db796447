import { AssetName } from "@/catalog/AssetName";
import { FreshnessBadge } from "@/catalog/FreshnessBadge";
import { KindIcon, kinds } from "@/catalog/Kind";
import { Owners } from "@/catalog/Owners";
import { SensitivityBadge } from "@/catalog/SensitivityBadge";
import { Badge } from "@/components/Badge";
import { CopyButton } from "@/components/CopyButton";
import { Link } from "@/components/Link";
import { DocumentTitle } from "@/components/Page";
import { Tab, Tabs } from "@/components/Tabs";
import type { AssetPageFragment } from "@/generated/graphql";
import { assetPath, searchPath } from "@/lib/paths";
import { AssetMenu } from "./actions/AssetMenu";

export function AssetHeader({ asset }: { asset: AssetPageFragment }) {
  const { id, kind, name, namespace, freshness, effectiveSensitivity } = asset;
  const hasFields = asset.fields.length > 0 || !["JOB", "DASHBOARD", "CHART"].includes(kind);
  return (
    <header className="shrink-0 border-b gutter pt-5">
      <DocumentTitle>{name}</DocumentTitle>
      <div className="flex items-start gap-3.5 pb-2">
        <span className="mt-1 rounded-lg border bg-subtle p-2.5 max-sm:hidden">
          <KindIcon kind={kind} className="size-5" />
        </span>
        <div className="min-w-0 flex-1">
          <div className="flex items-start gap-1">
            <h1 className="min-w-0 text-lg font-semibold tracking-tight wrap-anywhere md:text-xl">
              <AssetName name={name} />
            </h1>
            <CopyButton text={name} label="Copy the full name" />
          </div>
          <div className="mt-0.5 flex flex-wrap items-center gap-x-4 gap-y-1.5 text-muted">
            <span className="min-w-0 wrap-anywhere">
              {kinds[kind].label} in{" "}
              <Link to={searchPath({ namespace })} className="hover:text-accent">
                <bdi>{namespace}</bdi>
              </Link>
            </span>
            <Owners owners={asset.owners} unconfirmed={asset.unconfirmedOwners} />
            <span className="flex flex-wrap gap-1.5 empty:hidden">
              {asset.removedAt && <Badge tone="bad">Removed</Badge>}
              {asset.deprecation && <Badge tone="warn">Deprecated</Badge>}
              {effectiveSensitivity && <SensitivityBadge {...effectiveSensitivity} />}
              {freshness && freshness.status !== "UNKNOWN" && <FreshnessBadge {...freshness} />}
            </span>
          </div>
        </div>
        <AssetMenu asset={asset} />
      </div>
      <Tabs label="Asset">
        <Tab end to={assetPath(id)}>
          Overview
        </Tab>
        {hasFields && (
          <Tab to={assetPath(id, "fields")} count={asset.fields.length || undefined}>
            Fields
          </Tab>
        )}
        {hasFields && <Tab to={assetPath(id, "schema")}>Schema</Tab>}
        <Tab to={assetPath(id, "lineage")}>Lineage</Tab>
        <Tab to={assetPath(id, "impact")}>Impact</Tab>
        <Tab to={assetPath(id, "runs")}>Runs</Tab>
        <Tab to={assetPath(id, "history")}>History</Tab>
      </Tabs>
    </header>
  );
}
