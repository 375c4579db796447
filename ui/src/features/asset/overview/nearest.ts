import type { AssetRefFragment, AssetWalkFragment } from "@/generated/graphql";

export type Direction = "upstream" | "downstream";

export interface Neighbour {
  asset: AssetRefFragment;
  /** The job that stands between. */
  via?: AssetRefFragment;
}

/** The assets one step away, looking through jobs to the datasets beyond them. */
export function nearest(id: string, direction: Direction, { nodes, edges }: AssetWalkFragment) {
  const assets = new Map(nodes.map(({ asset }) => [asset.id, asset]));
  const [near, far] =
    direction === "upstream" ? (["to", "from"] as const) : (["from", "to"] as const);
  const step = (start: string) =>
    edges
      .filter((edge) => edge[near].id === start)
      .flatMap((edge) => assets.get(edge[far].id) ?? []);

  const neighbours = step(id).flatMap((asset): Neighbour[] => {
    const beyond = asset.kind === "JOB" ? step(asset.id) : [];
    return beyond.length > 0
      ? beyond.map((dataset) => ({ asset: dataset, via: asset }))
      : [{ asset }];
  });
  return [...new Map(neighbours.map((neighbour) => [neighbour.asset.id, neighbour])).values()];
}
