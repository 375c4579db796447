import type { ReactNode } from "react";
import { useRead } from "@/api/hooks";
import { KindIcon, kinds } from "@/catalog/Kind";
import { Link } from "@/components/Link";
import { DocumentTitle, PageBody } from "@/components/Page";
import { Await } from "@/components/States";
import { HomeSummaryDocument, type AssetKind } from "@/generated/graphql";
import { formatCount, plural } from "@/lib/format";
import { searchPath } from "@/lib/paths";
import { LateAssets, MyAssets } from "./AssetLists";
import { FirstSteps } from "./FirstSteps";
import { RecentChanges } from "./RecentChanges";

export function HomePage({ search }: { search: ReactNode }) {
  const summary = useRead(HomeSummaryDocument, {});
  return (
    <PageBody className="mx-auto w-full max-w-6xl">
      <DocumentTitle>Home</DocumentTitle>
      <Await read={summary}>
        {({ assets, search: index }) =>
          assets.totalCount === 0 ? (
            <FirstSteps />
          ) : (
            <>
              <div className="mx-auto max-w-2xl pt-2 pb-10 md:pt-8">
                <h1 className="text-center text-2xl font-semibold tracking-tight">
                  Find the data you need
                </h1>
                <p className="mt-1 mb-5 text-center text-base text-muted">
                  Search {plural(assets.totalCount, "asset")} by name, column, owner or description.
                </p>
                {search}
                <KindLinks counts={index?.facets.kinds ?? []} />
              </div>
              <div className="grid gap-x-8 gap-y-6 lg:grid-cols-2">
                <div className="min-w-0 space-y-6">
                  <LateAssets />
                  <MyAssets />
                </div>
                <RecentChanges />
              </div>
            </>
          )
        }
      </Await>
    </PageBody>
  );
}

function KindLinks({ counts }: { counts: { value: string; count: number }[] }) {
  return (
    <nav aria-label="Browse by kind" className="mt-3 flex flex-wrap justify-center gap-0.5">
      {counts.slice(0, 6).map(({ value, count }) => (
        <Link
          key={value}
          to={searchPath({ kind: value })}
          className="flex h-7 items-center gap-1.5 rounded-md px-2 hover:bg-hover"
        >
          <KindIcon kind={value as AssetKind} className="size-3.5" />
          {kinds[value as AssetKind].label}s
          <span className="text-faint tabular-nums">{formatCount(count)}</span>
        </Link>
      ))}
    </nav>
  );
}
