import { ownerName } from "@/catalog/Owners";
import { Link } from "@/components/Link";
import { LongTable } from "@/components/LongTable";
import { Section } from "@/components/Page";
import { Segmented } from "@/components/Segmented";
import { Cell, Row } from "@/components/Table";
import type { GovCoverageQuery } from "@/generated/graphql";
import { useAddress } from "@/lib/address";
import { formatCount } from "@/lib/format";
import { searchPath } from "@/lib/paths";
import { Bar } from "./Bar";
import { MEASURES, percent } from "./measures";

const GROUPINGS = [
  { value: "namespace", label: "Namespace" },
  { value: "owner", label: "Owner" },
] as const;

export function Breakdown({ byNamespace, byOwner }: GovCoverageQuery["coverage"]) {
  const [params, update] = useAddress();
  const by = params.get("by") === "owner" ? "owner" : "namespace";
  const groups = (by === "owner" ? byOwner : byNamespace).toSorted((a, b) => b.assets - a.assets);
  return (
    <Section
      title={`By ${by}`}
      actions={
        <Segmented
          label="Group by"
          value={by}
          options={GROUPINGS}
          onChange={(by) => update({ by })}
        />
      }
    >
      <LongTable
        rows={groups}
        label={`Coverage by ${by}`}
        className="whitespace-nowrap tabular-nums"
        columns={[
          by === "owner" ? "Owner" : "Namespace",
          "Assets",
          ...MEASURES.map(({ label }) => label),
        ]}
      >
        {({ group, ...figures }) => (
          <Row key={group}>
            <Cell className="max-w-72 truncate">
              <Link
                className="font-medium hover:text-accent"
                to={searchPath(group ? { [by]: group } : { unowned: "1" })}
              >
                <bdi>{group ? ownerName(group) : "No owner"}</bdi>
              </Link>
            </Cell>
            <Cell className="text-muted">{formatCount(figures.assets)}</Cell>
            {MEASURES.map(({ key }) => (
              <Cell
                key={key}
                title={`${formatCount(figures[key])} of ${formatCount(figures.assets)}`}
              >
                <span className="flex items-center gap-2">
                  <Bar percent={percent(figures[key], figures.assets)} className="w-16" />
                  <span className="text-xs text-muted">
                    {percent(figures[key], figures.assets)}%
                  </span>
                </span>
              </Cell>
            ))}
          </Row>
        )}
      </LongTable>
    </Section>
  );
}
