import { NODE_HEIGHT, NODE_WIDTH, type Layout } from "./layout";

const MARGIN = 48;
/** Smaller than this, names cannot be read. */
export const READABLE_ZOOM = 0.7;
export const MIN_ZOOM = 0.005;

const clamp = (value: number, low: number, high: number) => Math.min(Math.max(value, low), high);

/** All of the graph if `minZoom` allows, or else as much as fits around the focus. */
export function fitViewport(
  { positions }: Layout,
  focus: string,
  frame: { width: number; height: number },
  minZoom: number,
) {
  const points = [...positions.values()];
  const { x, y } = positions.get(focus) ?? { x: 0, y: 0 };
  const across = axis(
    points.map((point) => point.x),
    x,
    NODE_WIDTH,
    frame.width,
  );
  const down = axis(
    points.map((point) => point.y),
    y,
    NODE_HEIGHT,
    frame.height,
  );
  const zoom = clamp(Math.min(across.zoomToFit, down.zoomToFit), minZoom, 1);
  return { x: across.offset(zoom), y: down.offset(zoom), zoom };
}

function axis(starts: number[], focus: number, box: number, room: number) {
  const low = Math.min(...starts);
  const high = Math.max(...starts) + box;
  return {
    zoomToFit: (room - 2 * MARGIN) / (high - low),
    offset(zoom: number) {
      const flushWithStart = MARGIN - low * zoom;
      const flushWithEnd = room - MARGIN - high * zoom;
      if (flushWithEnd >= flushWithStart) return (flushWithStart + flushWithEnd) / 2;
      return clamp(room / 2 - (focus + box / 2) * zoom, flushWithEnd, flushWithStart);
    },
  };
}

/** The least move that puts a span inside the room. */
export const shiftIntoView = (start: number, length: number, room: number) =>
  clamp(start, MARGIN / 2, room - MARGIN / 2 - length) - start;
