import { ArrowRight } from "lucide-react";
import { useRead } from "@/api/hooks";
import { AssetLink } from "@/catalog/AssetLink";
import { Await } from "@/components/States";
import { LineageColumnEdgesDocument, type LineageColumnEdgesQuery } from "@/generated/graphql";
import { useAsOf } from "@/lib/address";
import { sentenceCase } from "@/lib/format";
import { assetsOf, type Graph, type Link } from "../graph/model";
import { EraseEdge } from "../handEdges";
import type { Asset } from "../useGraph";
import { LastRun } from "./LastRun";
import { Fact, Facts, Panel, Part } from "./Panel";

const asserters: Record<string, string> = {
  person: "A person, by hand",
  openlineage: "OpenLineage",
};

export function LinkPanel({ link, graph }: { link: Link; graph: Graph<Asset> }) {
  const [from, to] = assetsOf(graph, [link.from, link.to]);
  if (!from || !to) return null;
  const jobEnds = [from, to].filter((end) => end.kind === "JOB");
  return (
    <Panel title="Edge">
      <Facts>
        <Fact name="From">
          <AssetLink asset={from} />
        </Fact>
        <Fact name="To">
          <AssetLink asset={to} />
        </Fact>
        <Fact name="Asserted by">
          {link.assertedBy.map((name) => asserters[name] ?? name).join("; ")}
        </Fact>
      </Facts>
      {link.assertedBy.includes("person") && link.jobs.length === 0 && <EraseEdge link={link} />}
      {[...jobEnds, ...assetsOf(graph, link.jobs)].map((job) => (
        <Part key={job.id} title="The job, and its last run">
          <AssetLink asset={job} tab="runs" />
          <LastRun job={job.id} />
        </Part>
      ))}
      {jobEnds.length === 0 && (
        <Part title="Columns">
          <Columns link={link} />
        </Part>
      )}
    </Panel>
  );
}

function Columns({ link }: { link: Link }) {
  const read = useRead(LineageColumnEdgesDocument, { id: link.to, asOf: useAsOf() });
  return (
    <Await read={read}>
      {({ asset }) => {
        const edges = asset?.columnEdges?.filter((edge) => edge.from.id === link.from) ?? [];
        if (edges.length === 0) return <p className="text-muted">No column is known to be used.</p>;
        return (
          <ul className="space-y-1.5 text-xs">
            {edges.map((edge, index) => (
              <ColumnEdge key={index} {...edge} />
            ))}
          </ul>
        );
      }}
    </Await>
  );
}

type Edge = NonNullable<NonNullable<LineageColumnEdgesQuery["asset"]>["columnEdges"]>[number];

function ColumnEdge({ fromField, toField, transformations }: Edge) {
  const steps = transformations
    .filter(({ subtype, masking }) => masking || subtype !== "IDENTITY")
    .map(({ type, subtype, masking }) => (masking ? "Masked" : sentenceCase(subtype ?? type)));
  return (
    <li className="flex flex-wrap items-center gap-x-1.5 wrap-anywhere">
      <bdi className="font-mono">{fromField}</bdi>
      <ArrowRight aria-label="feeds" className="size-3 text-faint" />
      {toField ? <bdi className="font-mono">{toField}</bdi> : "all rows"}
      <span className="ml-auto text-faint">{steps.join(", ")}</span>
    </li>
  );
}
