import { fanArrow, type FoldedGraph } from "./foldFans";

export const NODE_WIDTH = 196;
export const NODE_HEIGHT = 76;
export const COLUMN_GAP = 60;
export const ROW_GAP = 36;

/** With more boxes than this, speed comes before polish. */
export const LARGE = 120;

export interface Point {
  x: number;
  y: number;
}

/** What there is to place: boxes of one size, and arrows between them. */
export interface Shape {
  boxes: readonly string[];
  arrows: readonly { id: string; from: string; to: string }[];
}

export interface Layout {
  /** The top left corner of each box. */
  positions: ReadonlyMap<string, Point>;
  /** For an arrow that crosses columns, the points by which it keeps clear of their boxes. */
  routes: ReadonlyMap<string, readonly Point[]>;
}

export function shapeOf(graph: FoldedGraph<unknown>): Shape {
  return {
    boxes: [...graph.vertices.keys(), ...graph.fans.map((fan) => fan.id)],
    arrows: [
      ...graph.links.map(({ id, from, to }) => ({ id, from, to })),
      ...graph.fans.map(fanArrow),
    ],
  };
}

/** More new boxes than this are better served by a new layout. */
const MAX_ADDED = 30;

/** Places new boxes beside their neighbours, and moves no other. Null if that would not be tidy. */
export function extendLayout(layout: Layout, shape: Shape): Layout | null {
  const positions = new Map<string, Point>();
  const waiting = new Set<string>();
  for (const id of shape.boxes) {
    const known = layout.positions.get(id);
    if (known) positions.set(id, known);
    else waiting.add(id);
  }
  if (waiting.size > MAX_ADDED) return null;

  while (waiting.size > 0) {
    const arrow = shape.arrows.find(({ from, to }) => waiting.has(from) !== waiting.has(to));
    if (!arrow) return null;
    const [anchor, added, side] = waiting.has(arrow.to)
      ? [arrow.from, arrow.to, 1]
      : [arrow.to, arrow.from, -1];
    const { x, y } = positions.get(anchor) ?? { x: 0, y: 0 };
    positions.set(added, nearestFree({ x: x + side * (NODE_WIDTH + COLUMN_GAP), y }, positions));
    waiting.delete(added);
  }
  return { positions, routes: layout.routes };
}

/** Looks below and above `wanted` in turn. */
function nearestFree(wanted: Point, positions: Layout["positions"]): Point {
  const pitch = NODE_HEIGHT + ROW_GAP;
  const column = [...positions.values()].filter(({ x }) => Math.abs(x - wanted.x) < NODE_WIDTH);
  for (let step = 0; ; step += 1) {
    const y = wanted.y + (Math.ceil(step / 2) * (step % 2 ? pitch : -pitch)) / 2;
    if (column.every((taken) => Math.abs(taken.y - y) >= pitch)) return { x: wanted.x, y };
  }
}
