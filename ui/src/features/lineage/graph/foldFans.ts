import { ends, type Graph, type Heading, HEADINGS, linkId, linksLeaving } from "./model";

/** An asset with more neighbours than this on one side shows only `SHOWN` of them. */
const MAX_FAN = 10;
const SHOWN = 5;

/** The neighbours of one asset that are drawn as a count. */
export interface Fan {
  id: string;
  parent: string;
  heading: Heading;
  members: readonly string[];
}

export interface FoldedGraph<A> extends Graph<A> {
  fans: readonly Fan[];
}

export const fanId = (heading: Heading, parent: string) => `${heading}:${parent}`;

export function fanArrow({ id, parent, heading }: Fan) {
  const [from, to] = heading === "downstream" ? [parent, id] : [id, parent];
  return { id: linkId(from, to), from, to };
}

/**
 * Folds each large fan, with all that is reached only through it.
 * `revealed` holds the ids of fans to leave open, and of assets to keep out of a fold.
 */
export function foldFans<A>(graph: Graph<A>, revealed: ReadonlySet<string>): FoldedGraph<A> {
  const drawn = new Set<string>();
  const fans: Fan[] = [];

  for (const heading of HEADINGS) {
    const leaving = linksLeaving(graph.links, heading);
    const liesThisWay = (id: string) => graph.vertices.get(id)?.distance[heading] !== undefined;
    // A set is iterated in the order of insertion, which makes this a breadth-first walk.
    const reached = new Set([graph.focus]);
    for (const parent of reached) {
      const children = (leaving.get(parent) ?? [])
        .map((link) => ends(link, heading)[1])
        .filter((id) => liesThisWay(id) && !reached.has(id));
      const id = fanId(heading, parent);
      const folds = children.length > MAX_FAN && !revealed.has(id);
      const shown = children.filter((child, at) => !folds || at < SHOWN || revealed.has(child));
      for (const child of shown) reached.add(child);
      if (folds) fans.push({ id, parent, heading, members: children });
    }
    for (const id of reached) drawn.add(id);
  }

  return {
    focus: graph.focus,
    vertices: new Map([...graph.vertices].filter(([id]) => drawn.has(id))),
    links: graph.links.filter((link) => drawn.has(link.from) && drawn.has(link.to)),
    fans: fans
      .map((fan) => ({ ...fan, members: fan.members.filter((id) => !drawn.has(id)) }))
      .filter((fan) => fan.members.length > 0),
  };
}
