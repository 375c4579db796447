import { Fragment } from "react";
import type { SourceRunSummaryFragment } from "@/generated/graphql";
import { cn } from "@/lib/cn";
import { formatCount } from "@/lib/format";

const COUNTS = [
  ["added", "text-ink"],
  ["changed", "text-ink"],
  ["removed", "text-ink"],
  ["held", "font-medium text-warn"],
  ["unreadable", "font-medium text-warn"],
  ["untraced", "text-muted"],
  ["unchanged", "text-muted"],
] as const;

/** A run's counts, without the zeros. */
export function Counts({ run }: { run: SourceRunSummaryFragment }) {
  const counts = COUNTS.filter(([key]) => run[key] > 0);
  return (
    <span className="text-muted tabular-nums">
      {counts.length === 0 && run.state === "SUCCEEDED" && "Nothing found"}
      {counts.map(([key, colour], index) => (
        <Fragment key={key}>
          {index > 0 && ", "}
          <span className={cn("whitespace-nowrap", colour)}>
            {formatCount(run[key])} {key}
          </span>
        </Fragment>
      ))}
    </span>
  );
}
