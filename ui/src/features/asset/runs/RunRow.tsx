import { Ban, Check, ChevronRight, CircleHelp, Play, X, type LucideIcon } from "lucide-react";
import { Badge, type Tone } from "@/components/Badge";
import { CodeBlock } from "@/components/CodeBlock";
import { Time } from "@/components/Time";
import type { AssetRunFragment, RunState } from "@/generated/graphql";
import { formatDuration } from "@/lib/format";
import { Fact } from "../edit/PropertyRow";

const states: Record<RunState, { label: string; tone: Tone; icon: LucideIcon }> = {
  START: { label: "Started", tone: "info", icon: Play },
  RUNNING: { label: "Running", tone: "info", icon: Play },
  COMPLETE: { label: "Completed", tone: "good", icon: Check },
  FAIL: { label: "Failed", tone: "bad", icon: X },
  ABORT: { label: "Aborted", tone: "warn", icon: Ban },
  OTHER: { label: "Unknown", tone: "neutral", icon: CircleHelp },
};

export function RunRow({ run, open }: { run: AssetRunFragment; open: boolean }) {
  const { label, tone, icon } = states[run.state ?? "OTHER"];
  const at = run.startedAt ?? run.endedAt;
  return (
    <details open={open} className="group">
      <summary className="flex h-10 items-center gap-3 px-3 -outline-offset-2 hover:bg-subtle">
        <ChevronRight className="size-3.5 text-faint group-open:rotate-90" />
        <span className="flex w-24 shrink-0">
          <Badge tone={tone} icon={icon}>
            {label}
          </Badge>
        </span>
        <span className="tabular-nums sm:w-44">{at && <Time value={at} exact />}</span>
        <span className="flex-1 truncate text-muted group-open:invisible max-sm:hidden">
          {run.error}
        </span>
        <span className="whitespace-nowrap text-muted tabular-nums max-sm:hidden">
          {formatDuration(run.startedAt, run.endedAt)}
        </span>
      </summary>
      <dl className="px-3 pb-2 sm:pl-9.5">
        {run.error && (
          <Fact label="Error">
            <span className="font-mono text-xs text-bad">{run.error}</span>
          </Fact>
        )}
        <Fact label="Run id">
          <span className="font-mono text-xs">{run.runId}</span>
        </Fact>
        {run.endedAt && (
          <Fact label="Ended">
            <Time value={run.endedAt} exact />
          </Fact>
        )}
        {run.parentJob && (
          <Fact label="Started by">
            <bdi>{run.parentJob.name}</bdi>
          </Fact>
        )}
        {run.tags.length > 0 && <Fact label="Tags">{run.tags.join(", ")}</Fact>}
        {run.sql && (
          <Fact label="SQL">
            <CodeBlock label="the SQL">{run.sql}</CodeBlock>
          </Fact>
        )}
        {run.stackTrace && (
          <Fact label="Stack trace">
            <CodeBlock label="the stack trace">{run.stackTrace}</CodeBlock>
          </Fact>
        )}
      </dl>
    </details>
  );
}
