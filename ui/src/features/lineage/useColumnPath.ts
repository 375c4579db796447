import { useMemo } from "react";
import { useRead } from "@/api/hooks";
import { LineageColumnPathDocument, type LineageColumnPathQuery } from "@/generated/graphql";
import { useAsOf } from "@/lib/address";
import { linkId, type Link } from "./graph/model";
import type { View } from "./useView";

/** Where one column comes from and goes. */
export interface ColumnPath {
  start: string;
  field: string;
  /** The assets on it, each with its columns that are. */
  fields: ReadonlyMap<string, readonly string[]>;
  links: ReadonlySet<string>;
  /** Assets that it may reach: on the way there, only table lineage is known. */
  uncertain: ReadonlySet<string>;
}

function pathOf(asset: NonNullable<LineageColumnPathQuery["asset"]>, field: string): ColumnPath {
  const walks = [asset.upstream, asset.downstream].filter((walk) => walk !== null);
  const fields = new Map([[asset.id, [field]]]);
  for (const node of walks.flatMap((walk) => walk.nodes)) {
    fields.set(node.asset.id, [...new Set([...(fields.get(node.asset.id) ?? []), ...node.fields])]);
  }
  const edges = walks.flatMap((walk) => walk.edges);
  const unproven = asset.impact?.nodes.filter((node) => !node.certain) ?? [];
  return {
    start: asset.id,
    field,
    fields,
    links: new Set(edges.map(({ from, to }) => linkId(from.id, to.id))),
    uncertain: new Set(unproven.map((node) => node.asset.id).filter((id) => !fields.has(id))),
  };
}

export function isOnPath(path: ColumnPath, { id, from, to, jobs }: Link) {
  const passes = (job: string) =>
    path.links.has(linkId(from, job)) && path.links.has(linkId(job, to));
  return path.links.has(id) || jobs.some(passes);
}

export function useColumnPath(focus: string, { field, fieldOf }: View) {
  const read = useRead(
    LineageColumnPathDocument,
    { id: fieldOf ?? focus, field: field ?? "", asOf: useAsOf() },
    { enabled: Boolean(field) },
  );
  const asset = read.data?.asset;
  const path = useMemo(() => (asset && field ? pathOf(asset, field) : null), [asset, field]);
  return { path, failure: read.error ?? read.problems[0], retry: read.retry };
}
