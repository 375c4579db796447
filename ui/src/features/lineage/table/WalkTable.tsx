import { AssetLink } from "@/catalog/AssetLink";
import { Owners } from "@/catalog/Owners";
import { Badge } from "@/components/Badge";
import { LongTable } from "@/components/LongTable";
import { PageBody } from "@/components/Page";
import { Cell, Row } from "@/components/Table";
import { sentenceCase } from "@/lib/format";
import type { Graph } from "../graph/model";
import { Health, Level } from "../status";
import type { ColumnPath } from "../useColumnPath";
import type { Asset } from "../useGraph";
import { rowsOf } from "./rows";

export function WalkTable({ graph, path }: { graph: Graph<Asset>; path: ColumnPath | null }) {
  const rows = rowsOf(graph, path);
  const traced = path ? ["Columns"] : [];
  return (
    <PageBody className="min-h-0 flex-1 overflow-y-auto py-4">
      <LongTable
        rows={rows}
        label="Lineage"
        className="whitespace-nowrap"
        columns={[
          "Asset",
          ...traced,
          "Direction",
          "Distance",
          "Namespace",
          "Owners",
          "Sensitivity",
          "Status",
        ]}
      >
        {({ asset, heading, distance, fields, uncertain }) => (
          <Row key={heading + asset.id}>
            <Cell className="max-w-80">
              <AssetLink asset={asset} />
            </Cell>
            {path && (
              <Cell className="text-xs">
                {uncertain ? (
                  <Badge tone="warn" title="Lineage on the way to it is not complete">
                    Not proved
                  </Badge>
                ) : (
                  <bdi className="font-mono">{fields.join(", ")}</bdi>
                )}
              </Cell>
            )}
            <Cell className="text-muted">{sentenceCase(heading)}</Cell>
            <Cell className="tabular-nums">{distance}</Cell>
            <Cell className="max-w-40 truncate text-muted" title={asset.namespace}>
              <bdi>{asset.namespace}</bdi>
            </Cell>
            <Cell>
              <Owners owners={asset.owners} />
            </Cell>
            <Cell>
              <Level asset={asset} />
            </Cell>
            <Cell>
              <Health asset={asset} />
            </Cell>
          </Row>
        )}
      </LongTable>
    </PageBody>
  );
}
