import { ChevronRight } from "lucide-react";
import { Time } from "@/components/Time";
import type { SourceRunDetailsFragment as Run } from "@/generated/graphql";
import { cn } from "@/lib/cn";
import { formatCount, formatDuration, plural } from "@/lib/format";
import { Counts } from "./Counts";
import { RunState } from "./RunState";

const LINE = "relative flex flex-wrap items-center gap-x-3 gap-y-1 py-2.5 pr-3 pl-9";

/** One line, which opens if there is more to tell. */
export function RunRow({ run, open }: { run: Run; open: boolean }) {
  const { error, problems, warnings } = run;
  if (!error && problems.length === 0 && warnings.length === 0) {
    return (
      <div className={LINE}>
        <Summary run={run} />
      </div>
    );
  }
  return (
    <details open={open} className="group">
      <summary className={cn(LINE, "-outline-offset-2 hover:bg-subtle")}>
        <ChevronRight className="absolute top-3.25 left-3 size-3.5 text-faint group-open:rotate-90" />
        <Summary run={run} />
      </summary>
      <div className="space-y-3 pr-3 pb-3 pl-9 wrap-anywhere">
        {error && <p className="font-mono text-xs text-bad">{error}</p>}
        <Problems title="Unreadable" problems={problems} total={run.unreadable} />
        <Problems title="Warnings" problems={warnings} total={warnings.length} />
      </div>
    </details>
  );
}

function cause({ trigger, requestedBy }: Run) {
  if (trigger === "SCHEDULE") return "On schedule";
  if (trigger === "HOOK") return "By the hook";
  return requestedBy ? `Asked by ${requestedBy}` : "Asked for";
}

function Summary({ run }: { run: Run }) {
  return (
    <>
      <span className="flex w-24">
        <RunState state={run.state} />
      </span>
      <span className="tabular-nums sm:w-44">
        <Time value={run.startedAt ?? run.requestedAt} exact />
      </span>
      <bdi className="wrap-anywhere text-muted sm:w-56">{cause(run)}</bdi>
      <span className="whitespace-nowrap text-muted tabular-nums sm:w-16">
        {formatDuration(run.startedAt, run.endedAt)}
      </span>
      <span className="flex min-w-0 grow basis-56 flex-wrap gap-x-3 text-muted">
        <span className="has-[>:empty]:hidden">
          <Counts run={run} />
        </span>
        {run.warnings.length > 0 && <span>{plural(run.warnings.length, "warning")}</span>}
        {run.error && <span className="w-0 grow truncate group-open:hidden">{run.error}</span>}
      </span>
    </>
  );
}

interface ProblemsProps {
  title: string;
  problems: Run["problems"];
  /** The server keeps only the first of them. */
  total: number;
}

function Problems({ title, problems, total }: ProblemsProps) {
  if (problems.length === 0) return null;
  return (
    <div>
      <h3 className="mb-1 text-xs font-medium text-muted">
        {title}
        {total > problems.length && `: the first ${problems.length} of ${formatCount(total)}`}
      </h3>
      <ul aria-label={title} className="space-y-1">
        {problems.map(({ name, reason }, index) => (
          <li key={index}>
            <bdi className="mr-2 font-mono text-xs">{name}</bdi>{" "}
            <span className="text-muted">{reason}</span>
          </li>
        ))}
      </ul>
    </div>
  );
}
