import { useRead } from "@/api/hooks";
import { Card } from "@/components/Page";
import { Await, Empty } from "@/components/States";
import { GovCoverageDocument, type GovFiguresFragment } from "@/generated/graphql";
import { formatCount } from "@/lib/format";
import { Intro } from "../Intro";
import { ScopeSelects, useScope } from "../Scope";
import { Bar } from "./Bar";
import { Breakdown } from "./Breakdown";
import { MEASURES, percent } from "./measures";

export function CoveragePage() {
  const read = useRead(GovCoverageDocument, { filter: useScope() }, { keepPrevious: true });
  return (
    <>
      <Intro actions={<ScopeSelects />}>
        How much of the catalog has been looked after, and where the gaps are.
      </Intro>
      <Await read={read}>
        {({ coverage }) =>
          coverage.total.assets === 0 ? (
            <Empty title="There are no assets here">Crawl a source, or widen the filter.</Empty>
          ) : (
            <>
              <Totals total={coverage.total} />
              <Breakdown {...coverage} />
            </>
          )
        }
      </Await>
    </>
  );
}

function Totals({ total }: { total: GovFiguresFragment }) {
  return (
    <div className="grid grid-cols-2 gap-3 pb-2 lg:grid-cols-5">
      {MEASURES.map(({ key, label }) => (
        <Card key={key} role="group" aria-label={label} className="p-4">
          <p className="font-medium text-muted">{label}</p>
          <p className="mt-1 mb-3 flex flex-wrap items-baseline gap-x-2 tabular-nums">
            <span className="text-2xl font-semibold tracking-tight">
              {percent(total[key], total.assets)}%
            </span>
            <span className="text-xs text-faint">
              {formatCount(total[key])} of {formatCount(total.assets)}
            </span>
          </p>
          <Bar percent={percent(total[key], total.assets)} />
        </Card>
      ))}
    </div>
  );
}
