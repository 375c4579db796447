import { type Graph, type Identified, type Link, linkId, linksLeaving } from "./model";

/** Past this many pairs of an input and an output, the job is tidier than the edges in its place. */
const MAX_PAIRS = 24;

/** Puts edges from its inputs to its outputs in the place of each job that has both. */
export function foldJobs<A extends Identified>(graph: Graph<A>): Graph<A> {
  const inputsOf = linksLeaving(graph.links, "upstream");
  const outputsOf = linksLeaving(graph.links, "downstream");
  const isJob = (id: string) => graph.vertices.get(id)?.asset.kind === "JOB";
  const vertices = new Map(graph.vertices);
  const links = new Map(graph.links.map((link) => [link.id, link]));

  for (const [job, { beyond }] of graph.vertices) {
    const inputs = inputsOf.get(job) ?? [];
    const outputs = outputsOf.get(job) ?? [];
    const pairs = inputs.length * outputs.length;
    const foldable =
      isJob(job) &&
      job !== graph.focus &&
      pairs > 0 &&
      pairs <= MAX_PAIRS &&
      beyond.upstream + beyond.downstream === 0 &&
      !inputs.some((link) => isJob(link.from)) &&
      !outputs.some((link) => isJob(link.to)) &&
      // A job that rewrites its own input would become a loop, which is not drawn.
      !inputs.some((input) => outputs.some((output) => output.to === input.from));
    if (!foldable) continue;

    vertices.delete(job);
    for (const link of [...inputs, ...outputs]) links.delete(link.id);
    for (const input of inputs) {
      for (const output of outputs) {
        const id = linkId(input.from, output.to);
        links.set(id, bridge(job, input, output, links.get(id)));
      }
    }
  }
  return { ...graph, vertices, links: [...links.values()] };
}

function bridge(job: string, input: Link, output: Link, parallel: Link | undefined): Link {
  const assertedBy = [...(parallel?.assertedBy ?? []), ...input.assertedBy, ...output.assertedBy];
  return {
    id: linkId(input.from, output.to),
    from: input.from,
    to: output.to,
    assertedBy: [...new Set(assertedBy)],
    jobs: [...(parallel?.jobs ?? []), job],
  };
}
