import { useEffect, useRef, useState } from "react";
import { layOut } from "../graph/elk";
import type { FoldedGraph } from "../graph/foldFans";
import { extendLayout, shapeOf, type Layout } from "../graph/layout";
import type { Asset } from "../useGraph";

/** A graph with the layout that was made for it. */
export interface Drawing {
  graph: FoldedGraph<Asset>;
  layout: Layout;
  /** The last layout made from nothing, which `layout` extends. */
  base: Layout;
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
  if (extended) return { graph, layout: extended, base: previous.base };
  const layout = await layOut(shape);
  return { graph, layout, base: layout };
}
