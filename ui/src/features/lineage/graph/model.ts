export type Heading = "upstream" | "downstream";
export const HEADINGS: readonly Heading[] = ["upstream", "downstream"];

/** All that the graph needs to know of an asset. */
export interface Identified {
  id: string;
  kind: string;
}

/** One answer of the API. It goes an edge further than `depth`, to learn where there is more. */
export interface Walk<A> {
  start: string;
  heading: Heading;
  depth: number;
  nodes: readonly { asset: A; distance: number }[];
  edges: readonly { from: { id: string }; to: { id: string }; assertedBy: readonly string[] }[];
  truncated: boolean;
}

export interface Vertex<A> {
  asset: A;
  /** Edges from the focus. An asset on a cycle lies both ways. */
  distance: Partial<Record<Heading, number>>;
  /** How many of its neighbours lie past the depth that was asked for. */
  beyond: Record<Heading, number>;
}

export interface Link {
  id: string;
  from: string;
  to: string;
  assertedBy: readonly string[];
  /** The jobs that have been folded into it. */
  jobs: readonly string[];
}

export interface Graph<A> {
  focus: string;
  vertices: ReadonlyMap<string, Vertex<A>>;
  links: readonly Link[];
}

export const linkId = (from: string, to: string) => `${from}>${to}`;

/** A link's ends in the order in which a walk meets them. */
export function ends(
  link: Pick<Link, "from" | "to">,
  heading: Heading,
): [near: string, far: string] {
  return heading === "downstream" ? [link.from, link.to] : [link.to, link.from];
}

/** Whether the limit left out assets that would be drawn, and not only those just past the depth. */
export function isCut(walk: Walk<unknown>): boolean {
  return walk.truncated && (walk.nodes.at(-1)?.distance ?? 0) <= walk.depth;
}

/** Joins the walks from the focus with those that expand single assets, given in that order. */
export function joinWalks<A extends Identified>(focus: A, walks: readonly Walk<A>[]): Graph<A> {
  const vertices = new Map([[focus.id, newVertex(focus, { upstream: 0, downstream: 0 })]]);
  const joined = walks.filter((walk) => {
    const offset = vertices.get(walk.start)?.distance[walk.heading];
    if (offset === undefined) return false;
    for (const { asset, distance } of walk.nodes) {
      if (distance > walk.depth) continue;
      const vertex = vertices.get(asset.id) ?? newVertex(asset, {});
      const known = vertex.distance[walk.heading] ?? Infinity;
      vertex.distance[walk.heading] = Math.min(known, offset + distance);
      vertices.set(asset.id, vertex);
    }
    return true;
  });

  const links = new Map<string, Link>();
  const counted = new Set<string>();
  for (const { heading, edges } of joined) {
    for (const { from, to, assertedBy } of edges) {
      const link = { id: linkId(from.id, to.id), from: from.id, to: to.id, assertedBy, jobs: [] };
      const [near, far] = ends(link, heading).map((id) => vertices.get(id));
      if (near && far) links.set(link.id, link);
      else if (near && !counted.has(link.id)) near.beyond[heading] += 1;
      counted.add(link.id);
    }
  }
  return { focus: focus.id, vertices, links: [...links.values()] };
}

function newVertex<A>(asset: A, distance: Vertex<A>["distance"]): Vertex<A> {
  return { asset, distance, beyond: { upstream: 0, downstream: 0 } };
}

/** Each asset's links, by the end from which a walk would leave. */
export function linksLeaving<L extends Pick<Link, "from" | "to">>(
  links: readonly L[],
  heading: Heading,
): Map<string, L[]> {
  const leaving = new Map<string, L[]>();
  for (const link of links) {
    const [near] = ends(link, heading);
    const known = leaving.get(near);
    if (known) known.push(link);
    else leaving.set(near, [link]);
  }
  return leaving;
}

export const assetsOf = <A>(graph: Graph<A>, ids: readonly string[]) =>
  ids.flatMap((id) => graph.vertices.get(id)?.asset ?? []);
