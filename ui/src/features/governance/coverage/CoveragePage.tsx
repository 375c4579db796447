import { useRead } from "@/api/hooks";
import { Await, Empty } from "@/components/States";
import { GovCoverageDocument, type GovFiguresFragment } from "@/generated/graphql";
import { Intro } from "../Intro";
import { ScopeSelects, useScope } from "../Scope";
import { Breakdown } from "./Breakdown";
import { MEASURES } from "./measures";
import { ShareCard } from "./ShareCard";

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
        <ShareCard key={key} label={label} part={total[key]} whole={total.assets} />
      ))}
    </div>
  );
}
