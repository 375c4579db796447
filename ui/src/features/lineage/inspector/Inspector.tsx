import type { FoldedGraph } from "../graph/foldFans";
import type { Graph } from "../graph/model";
import type { Asset } from "../useGraph";
import { useView } from "../useView";
import { AssetPanel } from "./AssetPanel";
import { FanPanel } from "./FanPanel";
import { LinkPanel } from "./LinkPanel";

/** The details of whatever is selected. */
export function Inspector({ whole, drawn }: { whole: Graph<Asset>; drawn: FoldedGraph<Asset> }) {
  const [{ selected }] = useView();
  if (!selected) return null;

  const asset = drawn.vertices.get(selected)?.asset;
  if (asset) return <AssetPanel key={selected} asset={asset} graph={drawn} />;
  const link = drawn.links.find(({ id }) => id === selected);
  if (link) return <LinkPanel key={selected} link={link} graph={whole} />;
  const fan = drawn.fans.find(({ id }) => id === selected);
  return fan && <FanPanel key={selected} fan={fan} graph={whole} />;
}
