import type { ImpactNodeFragment as Node, ImpactReportFragment } from "@/generated/graphql";
import { plural } from "@/lib/format";

/** What the change does to one asset, as far as lineage proves it. */
export const outcomeOf = ({ certain, effect }: Node) => (certain ? effect : "UNKNOWN");

export type Outcome = ReturnType<typeof outcomeOf>;

const WORST_FIRST: Outcome[] = ["BREAKS", "REACHES", "UNKNOWN"];

/** Each group has the worst first, and among equals the nearest. */
export function groupNodes(nodes: readonly Node[]) {
  const rank = (node: Node) => WORST_FIRST.indexOf(outcomeOf(node));
  const readers = nodes.filter((node) => !node.carriesSchema).sort((a, b) => rank(a) - rank(b));
  return {
    data: readers.filter(({ asset }) => asset.kind !== "JOB"),
    jobs: readers.filter(({ asset }) => asset.kind === "JOB"),
    carriers: nodes.filter((node) => node.carriesSchema),
  };
}

const lists = new Intl.ListFormat("en-GB");

const VERBS: Record<Outcome, string> = {
  BREAKS: "breaks",
  REACHES: "reaches",
  UNKNOWN: "may reach",
};

/** The verdict in a sentence. Jobs are counted only for an outcome that no data asset has. */
export function summarize({ verdict, nodes, followedFields, truncated }: ImpactReportFragment) {
  if (verdict === "CLEAR") {
    return followedFields?.length === 0
      ? "No field is removed, renamed, retyped or given another meaning."
      : "Complete lineage shows that the change reaches no known reader.";
  }
  const { data, jobs } = groupNodes(nodes);
  const clauses = WORST_FIRST.flatMap((outcome) => {
    const count = (group: Node[]) => group.filter((node) => outcomeOf(node) === outcome).length;
    if (count(data) > 0) return `${VERBS[outcome]} ${plural(count(data), "asset")}`;
    return count(jobs) > 0 ? `${VERBS[outcome]} ${plural(count(jobs), "job")}` : [];
  });
  if (clauses.length === 0) return "Nothing proves whom the change reaches, or that it is safe.";
  const sentence = `The change ${lists.format(clauses)}.`;
  return truncated ? `${sentence} These are only the nearest.` : sentence;
}
