import { describe, expect, it } from "vitest";
import { stackInColumns } from "./columns";
import { fanId, foldFans } from "./foldFans";
import { foldJobs } from "./foldJobs";
import { extendLayout, NODE_HEIGHT, shapeOf } from "./layout";
import { type Identified, isCut, joinWalks, type Walk } from "./model";

const asset = (id: string): Identified => ({ id, kind: id.startsWith("job") ? "JOB" : "TABLE" });

/** A downstream walk over edges written as `a>b`, nearest first. */
function walk(start: string, depth: number, arrows: string[]): Walk<Identified> {
  const distances = new Map([[start, 0]]);
  const edges = arrows.map((arrow) => {
    const [from = "", to = ""] = arrow.split(">");
    if (!distances.has(to)) distances.set(to, (distances.get(from) ?? 0) + 1);
    return { from: { id: from }, to: { id: to }, assertedBy: ["openlineage"] };
  });
  const nodes = [...distances].slice(1).map(([id, distance]) => ({ asset: asset(id), distance }));
  return { start, heading: "downstream", depth, nodes, edges, truncated: false };
}

const graphOf = (...arrows: string[]) => joinWalks(asset("a"), [walk("a", Infinity, arrows)]);

describe("joinWalks", () => {
  const first = walk("a", 1, ["a>b", "b>c", "b>d"]);

  it("counts what lies past the depth, and does not draw it", () => {
    const graph = joinWalks(asset("a"), [first]);
    expect([...graph.vertices.keys()]).toEqual(["a", "b"]);
    expect(graph.vertices.get("b")?.beyond.downstream).toBe(2);
  });

  it("measures an expansion from the focus", () => {
    const graph = joinWalks(asset("a"), [first, walk("b", 2, ["b>c", "b>d", "c>e"])]);
    expect(graph.vertices.get("e")?.distance).toEqual({ downstream: 3 });
    expect(graph.vertices.get("b")?.beyond.downstream).toBe(0);
  });

  it("has each edge of a cycle once", () => {
    const cycle = walk("a", 4, ["a>b", "b>a"]);
    const graph = joinWalks(asset("a"), [cycle, { ...cycle, heading: "upstream" }]);
    expect(graph.links.map((link) => link.id)).toEqual(["a>b", "b>a"]);
  });

  it("is cut only when the limit fell within the depth", () => {
    expect(isCut({ ...first, truncated: true })).toBe(false);
    expect(isCut({ ...first, depth: 2, truncated: true })).toBe(true);
  });
});

describe("foldJobs", () => {
  it("keeps the jobs on the edge that replaces them", () => {
    const { links } = foldJobs(graphOf("a>job1", "a>job2", "job1>b", "job2>b"));
    expect(links).toMatchObject([{ id: "a>b", jobs: ["job1", "job2"] }]);
  });

  it("leaves a job that writes nothing, or what it reads", () => {
    const { vertices } = foldJobs(graphOf("a>job1", "a>job2", "job2>a"));
    expect([...vertices.keys()]).toEqual(["a", "job1", "job2"]);
  });
});

describe("foldFans", () => {
  const graph = graphOf(...Array.from({ length: 20 }, (_, at) => `a>b${at}`), "b19>c");

  it("folds a large fan with what hangs on it", () => {
    const { vertices, fans } = foldFans(graph, new Set());
    expect(vertices.size).toBe(6);
    expect(fans[0]?.members).toHaveLength(15);
  });

  it("lets one member out, or all", () => {
    expect(foldFans(graph, new Set(["b19"])).vertices.has("c")).toBe(true);
    expect(foldFans(graph, new Set([fanId("downstream", "a")])).vertices.size).toBe(22);
  });
});

it("extends a layout without moving or covering anything", () => {
  const a = { x: 0, y: 0 };
  const arrows = ["b", "c"].map((to) => ({ id: to, from: "a", to }));
  const layout = { positions: new Map([["a", a]]), routes: new Map() };
  const [first, b, c] =
    extendLayout(layout, { boxes: ["a", "b", "c"], arrows })?.positions.values() ?? [];
  expect(first).toEqual(a);
  expect(b?.x).toBe(c?.x);
  expect(Math.abs((b?.y ?? 0) - (c?.y ?? 0))).toBeGreaterThan(NODE_HEIGHT);
});

it("stacks each box past all that feed it, also where there is a cycle", () => {
  const shape = shapeOf({ ...graphOf("a>c", "a>b", "b>c", "c>d", "d>b"), fans: [] });
  const { positions } = stackInColumns(shape, "a");
  const x = (id: string) => positions.get(id)?.x ?? NaN;
  expect(positions.size).toBe(4);
  expect(shape.arrows.filter(({ from, to }) => x(from) >= x(to))).toHaveLength(1);
});
