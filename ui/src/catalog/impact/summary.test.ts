import { expect, test } from "vitest";
import type { AssetKind, ImpactNodeFragment, Verdict } from "@/generated/graphql";
import { groupNodes, summarize, type Outcome } from "./summary";

const node = (kind: AssetKind, outcome: Outcome, carriesSchema = false): ImpactNodeFragment => ({
  certain: outcome !== "UNKNOWN",
  effect: outcome === "REACHES" ? "REACHES" : "BREAKS",
  carriesSchema,
  fields: [],
  asset: { id: outcome, kind, namespace: "", name: "", removedAt: null, owners: [] },
});

const summary = (verdict: Verdict, nodes: ImpactNodeFragment[], truncated = false) =>
  summarize({ verdict, nodes, truncated, followedFields: ["email"], doubts: [], cleared: [] });

test("data assets are counted, and neither their jobs nor a subject's topics", () => {
  const nodes = [
    node("TOPIC", "BREAKS", true),
    node("JOB", "BREAKS"),
    node("DASHBOARD", "UNKNOWN"),
    node("VIEW", "REACHES"),
    node("TABLE", "BREAKS"),
  ];
  expect(summary("HIT", nodes)).toBe(
    "The change breaks 1 asset, reaches 1 asset and may reach 1 asset.",
  );
  const kinds = groupNodes(nodes).data.map(({ asset }) => asset.kind);
  expect(kinds).toEqual(["TABLE", "VIEW", "DASHBOARD"]);
});

test("a job is counted where it is the only hit", () => {
  const nodes = [node("JOB", "BREAKS"), node("TABLE", "UNKNOWN")];
  expect(summary("HIT", nodes)).toBe("The change breaks 1 job and may reach 1 asset.");
});

test("an empty list is no proof, and a cut one says so", () => {
  expect(summary("UNKNOWN", [])).toMatch(/^Nothing proves/);
  expect(summary("HIT", [node("TABLE", "BREAKS")], true)).toMatch(/only the nearest/);
});
