import { useEffect, useRef, useState } from "react";
import { stackInColumns } from "../graph/columns";
import { layOut } from "../graph/elk";
import type { FoldedGraph } from "../graph/foldFans";
import { extendLayout, LARGE, shapeOf, type Layout } from "../graph/layout";
import type { Asset } from "../useGraph";

/** A graph with the layout that was made for it. */
export interface Drawing {
  graph: FoldedGraph<Asset>;
  layout: Layout;
  /** The last layout made from nothing, which `layout` extends. */
  base: Layout;
  /** The first box that the last extension brought. */
  added?: string;
}

/** Within one `scope`, what has been placed stays where it is, until `tidy` is called. */
export function useLayout(graph: FoldedGraph<Asset>, scope: string) {
  const [result, setResult] = useState<{ drawing?: Drawing; error?: Error }>({});
  const [tidied, setTidied] = useState(0);
  const last = useRef<{ key: string; drawing: Drawing }>(null);
  const key = `${scope},${tidied}`;

  useEffect(() => {
    let wanted = true;
    draw(graph, last.current?.key === key ? last.current.drawing : null).then(
      (drawing) => {
        if (!wanted) return;
        last.current = { key, drawing };
        setResult({ drawing });
      },
      (cause: unknown) =>
        wanted && setResult({ error: new Error("The graph could not be laid out.", { cause }) }),
    );
    return () => void (wanted = false);
  }, [graph, key]);

  return { ...result, tidy: () => setTidied(tidied + 1) };
}

async function draw(graph: FoldedGraph<Asset>, previous: Drawing | null): Promise<Drawing> {
  const shape = shapeOf(graph);
  const extended = previous && extendLayout(previous.layout, shape);
  if (extended) {
    const added = shape.boxes.find((id) => !previous.layout.positions.has(id));
    return { graph, layout: extended, base: previous.base, added };
  }
  const layout =
    shape.boxes.length > LARGE ? stackInColumns(shape, graph.focus) : await layOut(shape);
  return { graph, layout, base: layout };
}
