import { keepPreviousData, useQuery, useQueryClient } from "@tanstack/react-query";
import { request } from "@/api/client";
import type { Read } from "@/api/hooks";
import { LineageWalkDocument, type LineageAssetFragment } from "@/generated/graphql";
import { useAsOf } from "@/lib/address";
import { HEADINGS, isCut, joinWalks, type Graph, type Walk } from "./graph/model";
import type { View } from "./useView";

export type Asset = LineageAssetFragment;

/** Far enough to pass a job and reach what it writes. */
const EXPANSION_DEPTH = 2;

export interface Walked {
  /** Null if the asset did not exist at that time. */
  graph: Graph<Asset> | null;
  cut: boolean;
  /** Equal for two graphs that differ by expansions alone. */
  scope: string;
}

type Step = Pick<Walk<Asset>, "start" | "heading" | "depth">;

function stepsOf(focus: string, { direction, depth, expanded }: View): Step[] {
  const headings = direction === "both" ? HEADINGS : [direction];
  const expansions = expanded.flatMap((key) => {
    const [side, start] = key.split(":");
    const heading = headings.find((heading) => heading === side);
    return heading && start ? [{ start, heading, depth: EXPANSION_DEPTH }] : [];
  });
  return [...headings.map((heading) => ({ start: focus, heading, depth })), ...expansions];
}

export function useGraph(focus: string, view: View): Read<Walked> {
  const client = useQueryClient();
  const asOf = useAsOf();
  const { limit, depth, direction } = view;
  const steps = stepsOf(focus, view);

  // Each step is cached by itself, so that an expansion fetches only what is new.
  async function take(step: Step) {
    const variables = {
      id: step.start,
      up: step.heading === "upstream",
      depth: Number.isFinite(step.depth) ? step.depth + 1 : null,
      limit,
      asOf,
    };
    const { data, problems } = await client.fetchQuery({
      queryKey: ["lineage walk", variables],
      queryFn: () => request(LineageWalkDocument, variables),
    });
    const { asset } = data;
    const found = asset?.upstream ?? asset?.downstream;
    return {
      asset,
      problems,
      walks: asset && found ? [{ ...step, ...found, start: asset.id }] : [],
    };
  }

  const query = useQuery({
    queryKey: ["lineage", steps, limit, asOf],
    placeholderData: keepPreviousData,
    async queryFn() {
      const taken = await Promise.all(steps.map(take));
      const asset = taken[0]?.asset;
      const walks = taken.flatMap((step) => step.walks);
      const walked: Walked = {
        graph: asset ? joinWalks(asset, walks) : null,
        cut: walks.some(isCut),
        scope: [direction, depth, limit, asOf].join(),
      };
      return { walked, problems: taken.flatMap((step) => step.problems) };
    },
  });

  return {
    data: query.data?.walked,
    problems: query.data?.problems ?? [],
    error: query.error,
    outdated: query.isPlaceholderData,
    fetching: query.isFetching,
    retry: () => void client.invalidateQueries(),
  };
}
