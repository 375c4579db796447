import ELK, { type ElkExtendedEdge, type ElkNode } from "elkjs/lib/elk-api";
import workerUrl from "elkjs/lib/elk-worker.min.js?url";
import {
  COLUMN_GAP,
  type Layout,
  NODE_HEIGHT,
  NODE_WIDTH,
  type Point,
  ROW_GAP,
  type Shape,
} from "./layout";

// Started with the module, so that the worker loads while the graph is being fetched.
const elk = new ELK({ workerUrl, algorithms: ["layered"] });

const OPTIONS = {
  "elk.algorithm": "layered",
  "elk.direction": "RIGHT",
  "elk.edgeRouting": "POLYLINE",
  "elk.separateConnectedComponents": "false",
  "elk.spacing.nodeNode": String(ROW_GAP),
  "elk.spacing.edgeNode": String(ROW_GAP),
  "elk.layered.spacing.nodeNodeBetweenLayers": String(COLUMN_GAP),
  "elk.layered.considerModelOrder.strategy": "NODES_AND_EDGES",
  "elk.layered.nodePlacement.bk.fixedAlignment": "BALANCED",
};

/** Lays the boxes out in columns, from left to right, off the main thread. */
export async function layOut({ boxes, arrows }: Shape): Promise<Layout> {
  const graph: ElkNode = {
    id: "root",
    layoutOptions: OPTIONS,
    children: boxes.map((id) => ({ id, width: NODE_WIDTH, height: NODE_HEIGHT })),
    edges: arrows.map(({ id, from, to }) => ({ id, sources: [from], targets: [to] })),
  };
  const { children = [], edges = [] } = await elk.layout(graph);

  // ELK widens a gap for each steep edge in it. Curves need no such room, so the columns are closed up.
  const columns = [...new Set(children.map(({ x = 0 }) => Math.round(x)))].sort((a, b) => a - b);
  const left = (column: number) => column * (NODE_WIDTH + COLUMN_GAP);
  const place = ({ x = 0, y = 0 }: ElkNode) => ({ x: left(columns.indexOf(Math.round(x))), y });
  const route = (edge: ElkExtendedEdge) =>
    columns.flatMap((x, column) => {
      const y = heightAt(edge, x + NODE_WIDTH / 2);
      return y === undefined
        ? []
        : [
            { x: left(column), y },
            { x: left(column) + NODE_WIDTH, y },
          ];
    });
  return {
    positions: new Map(children.map((child) => [child.id, place(child)])),
    routes: new Map(edges.map((edge) => [edge.id, route(edge)])),
  };
}

/** Where an edge crosses the vertical line at `x`, if it does. */
function heightAt({ sections }: ElkExtendedEdge, x: number): number | undefined {
  const section = sections?.[0];
  if (!section) return undefined;
  let previous: Point = section.startPoint;
  for (const point of [...(section.bendPoints ?? []), section.endPoint]) {
    if (previous.x < x !== point.x < x) {
      return previous.y + ((point.y - previous.y) * (x - previous.x)) / (point.x - previous.x);
    }
    previous = point;
  }
  return undefined;
}
