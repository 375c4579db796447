import { Zap } from "lucide-react";
import { Badge } from "@/components/Badge";
import type { SourceStatusFragment } from "@/generated/graphql";

/** What starts a source's runs. */
export function Schedule({ source: { schedule, hook } }: { source: SourceStatusFragment }) {
  return (
    <span className="flex flex-wrap items-center gap-x-2">
      {schedule && (
        <code title="Cron, in UTC" className="text-xs/5 whitespace-nowrap">
          {schedule}
        </code>
      )}
      {hook && (
        <Badge icon={Zap} title="Crawled whenever the database tells of a change">
          Hook
        </Badge>
      )}
      {!schedule && !hook && <span className="text-muted">Only when asked</span>}
    </span>
  );
}
