import { lazy, Suspense } from "react";
import { Navigate, useLocation, useParams } from "react-router";
import { useRead } from "@/api/hooks";
import { Await, Loading } from "@/components/States";
import { AssetHeader } from "@/features/asset/AssetHeader";
import { FieldsTab } from "@/features/asset/fields/FieldsTab";
import { useFields } from "@/features/asset/fields/useFields";
import { HistoryTab } from "@/features/asset/history/HistoryTab";
import { ImpactTab } from "@/features/asset/impact/ImpactTab";
import { MissingAsset } from "@/features/asset/MissingAsset";
import { OverviewTab } from "@/features/asset/overview/OverviewTab";
import { RunsTab } from "@/features/asset/runs/RunsTab";
import { AssetPageDocument, type AssetPageFragment } from "@/generated/graphql";
import { useAsOf } from "@/lib/address";
import { assetPath, type AssetTab } from "@/lib/paths";
import { NotFoundRoute } from "./NotFoundRoute";

const LineageTab = lazy(async () => ({ default: (await import("@/features/lineage")).LineageTab }));
const SchemaTab = lazy(async () => ({ default: (await import("@/features/schemas")).SchemaTab }));

export function AssetRoute() {
  const { id = "", tab = "overview" } = useParams();
  const { search } = useLocation();
  const read = useRead(AssetPageDocument, { id, asOf: useAsOf() });
  // A wide table is slow to read, so that starts now and not once the header has arrived.
  useFields(id, tab === "fields");
  return (
    <Await read={read}>
      {({ asset }) => {
        if (!asset) return <MissingAsset />;
        // The id of an asset that was merged leads to the one that it became.
        if (asset.id !== id)
          return <Navigate replace to={assetPath(asset.id, tab as AssetTab) + search} />;
        return (
          <>
            {/* Keyed, or a dialog opened for one asset would stay open for the next. */}
            <AssetHeader key={id} asset={asset} />
            <Suspense key={`${id}/${tab}`} fallback={<Loading />}>
              <TabContent asset={asset} tab={tab} />
            </Suspense>
          </>
        );
      }}
    </Await>
  );
}

function TabContent({ asset, tab }: { asset: AssetPageFragment; tab: string }) {
  switch (tab) {
    case "overview":
      return <OverviewTab asset={asset} />;
    case "fields":
      return <FieldsTab asset={asset} />;
    case "schema":
      return <SchemaTab assetId={asset.id} />;
    case "lineage":
      return <LineageTab assetId={asset.id} />;
    case "impact":
      return <ImpactTab asset={asset} />;
    case "runs":
      return <RunsTab asset={asset} />;
    case "history":
      return <HistoryTab asset={asset} />;
    default:
      return <NotFoundRoute />;
  }
}
