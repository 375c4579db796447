import { CircleHelp } from "lucide-react";
import type { ReactNode } from "react";
import { Badge, type Tone } from "@/components/Badge";
import { Notice } from "@/components/Notice";
import type {
  AssetRefFragment,
  ImpactNodeFragment,
  ImpactReportFragment,
  Verdict,
} from "@/generated/graphql";
import { plural, sentenceCase } from "@/lib/format";
import { AssetLink } from "../AssetLink";
import { Owners } from "../Owners";
import { DoubtList } from "./DoubtList";
import { groupNodes, outcomeOf, summarize, type Outcome } from "./summary";

const verdictTones: Record<Verdict, Tone> = { HIT: "bad", UNKNOWN: "warn", CLEAR: "good" };

const outcomeLooks: Record<Outcome, { tone: Tone; meaning: string }> = {
  BREAKS: { tone: "bad", meaning: "Something that it uses goes, or changes its meaning" },
  REACHES: { tone: "info", meaning: "It gets other values, and may well take them" },
  UNKNOWN: { tone: "warn", meaning: "Lineage on the way to it is not complete" },
};

const SCROLLING = "max-h-96 overflow-y-auto";

/** Whom a change reaches: the verdict, the data and its owners, and then what is not known. */
export function ImpactReport({ impact }: { impact: ImpactReportFragment | null }) {
  if (!impact) {
    return (
      <Notice tone="warn" icon={CircleHelp} role="status" title="Unknown">
        Lineage could not be read.
      </Notice>
    );
  }
  const { verdict, doubts, cleared, followedFields } = impact;
  const { data, jobs, carriers } = groupNodes(impact.nodes);
  const followsAny = followedFields?.length !== 0;
  return (
    <div className="space-y-3">
      <Notice
        tone={verdictTones[verdict]}
        icon={verdict === "UNKNOWN" ? CircleHelp : undefined}
        role="status"
        title={sentenceCase(verdict)}
      >
        {summarize(impact)}
      </Notice>
      {data.length > 0 && <Readers label="Affected assets" nodes={data} />}
      {jobs.length > 0 && (
        <Folded summary={plural(jobs.length, "job")} open={data.length === 0}>
          <Readers label="Affected jobs" nodes={jobs} />
        </Folded>
      )}
      {followsAny && cleared.length > 0 && (
        <Folded
          summary={`${plural(cleared.length, "reader")} cleared by complete lineage`}
          open={verdict === "CLEAR"}
        >
          <Names label="Cleared readers" assets={cleared} />
        </Folded>
      )}
      {carriers.length > 0 && (
        <div className="space-y-1">
          <p className="text-muted">These carry the schema, and count for no verdict:</p>
          <Names label="Carriers of the schema" assets={carriers.map(({ asset }) => asset)} />
        </div>
      )}
      {doubts.length > 0 && (
        <div className="space-y-2 pt-1">
          <h3 className="font-semibold">What is not known</h3>
          <DoubtList label="Doubts" doubts={doubts} className={SCROLLING} />
        </div>
      )}
    </div>
  );
}

function Readers({ label, nodes }: { label: string; nodes: ImpactNodeFragment[] }) {
  return (
    <ul aria-label={label} className={`divide-y rounded-lg border ${SCROLLING}`}>
      {nodes.map((node) => (
        <Reader key={node.asset.id} node={node} />
      ))}
    </ul>
  );
}

function Reader({ node }: { node: ImpactNodeFragment }) {
  const { asset, fields } = node;
  const outcome = outcomeOf(node);
  const { tone, meaning } = outcomeLooks[outcome];
  return (
    <li className="flex items-start gap-2.5 px-3 py-2">
      <Badge tone={tone} title={meaning} className="w-18 justify-center">
        {sentenceCase(outcome)}
      </Badge>
      <div className="flex min-w-0 flex-1 flex-wrap justify-between gap-x-3">
        <div className="min-w-0 flex-1 basis-56">
          <AssetLink asset={asset} />
          <p className="pl-5 font-mono text-xs wrap-anywhere text-muted">
            <bdi>{fields.join(", ")}</bdi>
          </p>
        </div>
        <span className="max-w-full text-muted">
          <Owners owners={asset.owners} />
        </span>
      </div>
    </li>
  );
}

function Names({ label, assets }: { label: string; assets: AssetRefFragment[] }) {
  return (
    <ul aria-label={label} className={`flex flex-wrap gap-x-4 gap-y-1 ${SCROLLING}`}>
      {assets.map((asset) => (
        <li key={asset.id} className="min-w-0">
          <AssetLink asset={asset} />
        </li>
      ))}
    </ul>
  );
}

function Folded(props: { summary: string; open: boolean; children: ReactNode }) {
  return (
    <details open={props.open}>
      <summary className="w-fit rounded text-muted hover:text-ink">{props.summary}</summary>
      <div className="mt-2">{props.children}</div>
    </details>
  );
}
