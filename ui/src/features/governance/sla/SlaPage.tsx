import { CircleCheck } from "lucide-react";
import { usePages } from "@/api/hooks";
import { Await, Empty, LoadMore } from "@/components/States";
import { GovBreachesDocument } from "@/generated/graphql";
import { plural } from "@/lib/format";
import { Intro } from "../Intro";
import { ScopeSelects, useScope } from "../Scope";
import { Breach } from "./Breach";

export function SlaPage() {
  const pages = usePages(
    GovBreachesDocument,
    { filter: { ...useScope(), freshness: ["STALE"] } },
    (data) => data.assets,
    { refetchInterval: 30_000 },
  );
  const total = pages.data?.assets.totalCount;
  return (
    <>
      <Intro actions={<ScopeSelects />}>
        {total ? plural(total, "asset is", "assets are") : "Assets that are"} past a freshness SLA,
        each with the furthest upstream trouble that explains it.
      </Intro>
      <Await read={pages}>
        {() =>
          total === 0 ? (
            <Empty icon={CircleCheck} title="Nothing is late">
              Assets without an SLA, or that have never reported an update, are not judged.
            </Empty>
          ) : (
            <ul aria-label="Late assets" className="divide-y rounded-lg border">
              {pages.nodes.map((asset) => (
                <Breach key={asset.id} asset={asset} />
              ))}
            </ul>
          )
        }
      </Await>
      <LoadMore pages={pages} />
    </>
  );
}
