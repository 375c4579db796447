import { NODE_HEIGHT, type Point } from "./layout";

interface Curve {
  /** In SVG's notation. */
  path: string;
  /** Where a marker can sit: on the curve, in a gap between columns. */
  middle: Point;
}

/** A smooth line from the right side of one box to the left side of another. */
export function curve(from: Point, to: Point, route: readonly Point[]): Curve {
  if (to.x < from.x) return loopBack(from, to);
  const between = route.filter(({ x }) => x > from.x && x < to.x);
  let path = `M${from.x},${from.y}`;
  let previous = from;
  for (const point of [...between, to]) {
    const x = (previous.x + point.x) / 2;
    path += `C${x},${previous.y} ${x},${point.y} ${point.x},${point.y}`;
    previous = point;
  }
  const last = between.at(-1) ?? from;
  return { path, middle: { x: (last.x + to.x) / 2, y: (last.y + to.y) / 2 } };
}

/** The edge that closes a cycle runs back beneath both of its ends. */
function loopBack(from: Point, to: Point): Curve {
  const y = Math.max(from.y, to.y) + NODE_HEIGHT / 2 + 14;
  const bow = 36;
  const out = `C${from.x + bow},${from.y} ${from.x + bow},${y} ${from.x},${y}`;
  const back = `C${to.x - bow},${y} ${to.x - bow},${to.y} ${to.x},${to.y}`;
  return {
    path: `M${from.x},${from.y}${out}H${to.x}${back}`,
    middle: { x: (from.x + to.x) / 2, y },
  };
}
