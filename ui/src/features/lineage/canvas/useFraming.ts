import { useReactFlow } from "@xyflow/react";
import { useEffect, useEffectEvent, useState, type RefObject } from "react";
import { NODE_HEIGHT, NODE_WIDTH } from "../graph/layout";
import { fitViewport, MIN_ZOOM, READABLE_ZOOM, shiftIntoView } from "../graph/viewport";
import type { Drawing } from "./useLayout";

/** Points the view at each new layout, and keeps selected and newly added nodes in sight. */
export function useFraming(
  frame: RefObject<HTMLElement | null>,
  { graph, layout, base, added }: Drawing,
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

  async function fit(minZoom: number) {
    const size = frame.current?.getBoundingClientRect();
    if (size) await setViewport(fitViewport(layout, graph.focus, size, minZoom));
  }

  const open = useEffectEvent(() => void fit(READABLE_ZOOM).then(() => setFramed(true)));
  useEffect(() => {
    if (!viewportInitialized) return;
    open();
    // Turning a phone would otherwise leave the graph out of sight.
    const upright = matchMedia("(orientation: portrait)");
    const reopen = () => open();
    upright.addEventListener("change", reopen);
    return () => upright.removeEventListener("change", reopen);
  }, [viewportInitialized, base]);

  const follow = useEffectEvent(bringIntoView);
  useEffect(() => {
    if (framed && selected) follow(selected);
  }, [framed, selected]);
  useEffect(() => {
    if (added) follow(added);
  }, [added]);

  return { framed, bringIntoView, fitAll: () => void fit(MIN_ZOOM) };
}
