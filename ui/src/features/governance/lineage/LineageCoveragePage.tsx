import { CircleCheck, Waypoints } from "lucide-react";
import { usePages } from "@/api/hooks";
import { DoubtList } from "@/catalog/impact/DoubtList";
import { Badge } from "@/components/Badge";
import { Section } from "@/components/Page";
import { Await, Empty, LoadMore } from "@/components/States";
import { GovLineageCoverageDocument } from "@/generated/graphql";
import { formatCount } from "@/lib/format";
import { ShareCard } from "../coverage/ShareCard";
import { Intro } from "../Intro";
import { ScopeSelects, useScope } from "../Scope";

const GRADES = [
  { key: "complete", label: "Complete", hint: "Every use of every input is known." },
  { key: "partial", label: "Partial", hint: "Some columns are known, and there may be more." },
  { key: "tableOnly", label: "Table only", hint: "No column is known." },
] as const;

export function LineageCoveragePage() {
  const pages = usePages(
    GovLineageCoverageDocument,
    { filter: useScope() },
    (data) => data.lineageCoverage,
    { keepPrevious: true },
  );
  return (
    <>
      <Intro actions={<ScopeSelects />}>
        How well it is known what each asset is made from. Only complete lineage clears a reader.
      </Intro>
      <Await read={pages}>
        {({ lineageCoverage: coverage }) => {
          const made = coverage.complete + coverage.partial + coverage.tableOnly;
          if (made === 0) {
            return (
              <Empty icon={Waypoints} title="No lineage is known here">
                Nothing is known to make these assets, which does not prove that nothing does.
              </Empty>
            );
          }
          return (
            <>
              <div className="grid gap-3 pb-2 sm:grid-cols-3">
                {GRADES.map(({ key, label, hint }) => (
                  <ShareCard
                    key={key}
                    label={label}
                    hint={hint}
                    part={coverage[key]}
                    whole={made}
                  />
                ))}
              </div>
              {coverage.totalCount === 0 ? (
                <Empty icon={CircleCheck} title="All lineage that is known here is complete" />
              ) : (
                <Section
                  title={
                    <>
                      Where it is blind <Badge>{formatCount(coverage.totalCount)}</Badge>
                    </>
                  }
                >
                  <DoubtList label="Blind steps" doubts={pages.nodes} />
                  <LoadMore pages={pages} />
                </Section>
              )}
            </>
          );
        }}
      </Await>
    </>
  );
}
