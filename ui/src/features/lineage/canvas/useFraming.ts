import { useReactFlow } from "@xyflow/react";
import { useEffect, useEffectEvent, useState, type RefObject } from "react";
import { NODE_HEIGHT, NODE_WIDTH } from "../graph/layout";
import { openingViewport, shiftIntoView } from "../graph/viewport";
import type { Drawing } from "./useLayout";

/** Points the view at each new layout, and keeps the selected node in sight. */
export function useFraming(
  frame: RefObject<HTMLElement | null>,
  { graph, layout, base }: Drawing,
  selected: string | null,
) {
  const { viewportInitialized, getViewport, setViewport } = useReactFlow();
  const [framed, setFramed] = useState(false);

  function bringIntoView(id: string) {
    const size = frame.current?.getBoundingClientRect();
    const position = layout.positions.get(id);
    if (!size || !position) return;
    const { x, y, zoom } = getViewport();
    void setViewport({
      x: x + shiftIntoView(x + position.x * zoom, NODE_WIDTH * zoom, size.width),
      y: y + shiftIntoView(y + position.y * zoom, NODE_HEIGHT * zoom, size.height),
      zoom,
    });
  }

  const open = useEffectEvent(() => {
    const size = frame.current?.getBoundingClientRect();
    if (size)
      void setViewport(openingViewport(layout, graph.focus, size)).then(() => setFramed(true));
  });
  useEffect(() => {
    if (viewportInitialized) open();
  }, [viewportInitialized, base]);

  const follow = useEffectEvent(bringIntoView);
  useEffect(() => {
    if (framed && selected) follow(selected);
  }, [framed, selected]);

  return { framed, bringIntoView };
}
