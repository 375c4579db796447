import { lazy } from "react";
import { useParams } from "react-router";

const LineageTab = lazy(async () => ({ default: (await import("@/features/lineage")).LineageTab }));
const SchemaTab = lazy(async () => ({ default: (await import("@/features/schemas")).SchemaTab }));

export default function AssetRoute() {
  const { id = "", tab } = useParams();
  return tab === "lineage" ? <LineageTab assetId={id} /> : <SchemaTab assetId={id} />;
}
