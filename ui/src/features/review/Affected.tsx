import { AssetLink } from "@/catalog/AssetLink";
import { Owners } from "@/catalog/Owners";
import { Badge } from "@/components/Badge";
import { Notice } from "@/components/Notice";
import { Section } from "@/components/Page";
import type { ReviewImpactFragment } from "@/generated/graphql";
import { formatCount } from "@/lib/format";

export function Affected({ impact }: { impact: ReviewImpactFragment | null }) {
  const count = impact?.nodes.length;
  return (
    <Section
      title={
        <>
          Who is affected{" "}
          {!!count && (
            <Badge>
              {formatCount(count)}
              {impact.truncated && "+"}
            </Badge>
          )}
        </>
      }
      className="space-y-2"
    >
      {impact ? (
        <Impact {...impact} />
      ) : (
        <Notice tone="warn">Lineage could not be read, so this is unknown.</Notice>
      )}
    </Section>
  );
}

function Impact({ nodes, lineageKnown, followedFields, truncated }: ReviewImpactFragment) {
  if (followedFields?.length === 0) {
    return <p className="text-muted">Nobody: no field is removed, renamed or retyped.</p>;
  }
  return (
    <>
      {!lineageKnown && (
        <Notice tone="warn" title="Lineage is unknown">
          Nothing is known to read this subject's topics, which does not mean that nothing does.
        </Notice>
      )}
      {lineageKnown && nodes.length === 0 && (
        <p className="text-muted">Nothing uses the fields that change.</p>
      )}
      {nodes.length > 0 && (
        <ul
          aria-label="Affected assets"
          className="max-h-96 divide-y overflow-y-auto rounded-lg border"
        >
          {nodes.map(({ asset, fields, certain }) => (
            <li key={asset.id} className="flex items-start justify-between gap-3 px-3 py-2">
              <div className="min-w-0">
                <AssetLink asset={asset} />
                <p className="pl-5 text-xs wrap-anywhere text-muted">
                  {certain ? (
                    <bdi className="font-mono">{fields.join(", ")}</bdi>
                  ) : (
                    "Possibly: only table lineage is known"
                  )}
                </p>
              </div>
              <span className="max-w-1/3 shrink-0 text-muted">
                <Owners owners={asset.owners} />
              </span>
            </li>
          ))}
        </ul>
      )}
      {truncated && (
        <p className="text-muted">
          These are only the nearest. <code>cadastre check</code> lists more.
        </p>
      )}
    </>
  );
}
