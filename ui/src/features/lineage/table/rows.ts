import { ownerKey } from "@/catalog/Owners";
import { HEADINGS, type Graph, type Heading } from "../graph/model";
import type { ColumnPath } from "../useColumnPath";
import type { Asset } from "../useGraph";
import { toCsv } from "./csv";

export interface WalkRow {
  asset: Asset;
  heading: Heading;
  distance: number;
  fields: readonly string[];
  uncertain: boolean;
}

/** The walk with nothing folded, nearest first. While a column is traced, only its path. */
export function rowsOf(graph: Graph<Asset>, path: ColumnPath | null): WalkRow[] {
  return HEADINGS.flatMap((heading) =>
    [...graph.vertices]
      .flatMap(
        ([
          id,
          {
            asset,
            distance: { [heading]: distance },
          },
        ]) => {
          const fields = path?.fields.get(id);
          const uncertain = path?.uncertain.has(id) ?? false;
          if (!distance || (path && !fields && !uncertain)) return [];
          return { asset, heading, distance, fields: fields ?? [], uncertain };
        },
      )
      .sort((a, b) => a.distance - b.distance || a.asset.name.localeCompare(b.asset.name)),
  );
}

const COLUMNS: Record<string, (row: WalkRow) => string> = {
  direction: (row) => row.heading,
  distance: (row) => String(row.distance),
  kind: (row) => row.asset.kind,
  namespace: (row) => row.asset.namespace,
  name: (row) => row.asset.name,
  owners: (row) => row.asset.owners.map(ownerKey).join("; "),
  sensitivity: (row) => row.asset.effectiveSensitivity?.level ?? "",
  freshness: (row) => row.asset.freshness?.status ?? "",
  removed_at: (row) => row.asset.removedAt ?? "",
  fields: (row) => (row.uncertain ? "(not proved)" : row.fields.join("; ")),
};

export const walkCsv = (rows: WalkRow[]) =>
  toCsv([
    Object.keys(COLUMNS),
    ...rows.map((row) => Object.values(COLUMNS).map((read) => read(row))),
  ]);
