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
  /** The assets that are proved to be on it, each with its columns that are. */
  fields: ReadonlyMap<string, readonly string[]>;
  links: ReadonlySet<string>;
  /** Assets that it may reach: on the way there, lineage is not complete. */
  uncertain: ReadonlySet<string>;
  truncated: boolean;
}

function pathOf(asset: NonNullable<LineageColumnPathQuery["asset"]>, field: string): ColumnPath {
  const walks = [asset.upstream, asset.downstream].filter((walk) => walk !== null);
  const fields = new Map([[asset.id, [field]]]);
  const nodes = walks.flatMap((walk) => walk.nodes);
  for (const node of nodes.filter((node) => node.certain)) {
    fields.set(node.asset.id, [...new Set([...(fields.get(node.asset.id) ?? []), ...node.fields])]);
  }
  const edges = walks.flatMap((walk) => walk.edges);
  const proven = edges.filter(({ from, to }) => fields.has(from.id) && fields.has(to.id));
  return {
    start: asset.id,
    field,
    fields,
    links: new Set(proven.map(({ from, to }) => linkId(from.id, to.id))),
    uncertain: new Set(nodes.map((node) => node.asset.id).filter((id) => !fields.has(id))),
    truncated: walks.some((walk) => walk.truncated),
  };
}

export function isOnPath(path: ColumnPath, { id, from, to, jobs }: Link) {
  const passes = (job: string) =>
    path.links.has(linkId(from, job)) && path.links.has(linkId(job, to));
  return path.links.has(id) || jobs.some(passes);
}

export function useColumnPath(focus: string, { field, fieldOf, valuesOnly }: View) {
  const read = useRead(
    LineageColumnPathDocument,
    { id: fieldOf ?? focus, field: field ?? "", valuesOnly, asOf: useAsOf() },
    { enabled: Boolean(field) },
  );
  const asset = read.data?.asset;
  const path = useMemo(() => (asset && field ? pathOf(asset, field) : null), [asset, field]);
  return { path, failure: read.error ?? read.problems[0], retry: read.retry };
}
