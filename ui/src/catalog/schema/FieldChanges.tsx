import { ArrowRight } from "lucide-react";
import { Badge, type Tone } from "@/components/Badge";
import type { FieldChangeFragment, FieldChangeKind } from "@/generated/graphql";

const looks: Record<FieldChangeKind, { label: string; tone: Tone }> = {
  ADDED: { label: "Added", tone: "good" },
  REMOVED: { label: "Removed", tone: "bad" },
  RENAMED: { label: "Renamed", tone: "warn" },
  TYPE_CHANGED: { label: "Retyped", tone: "warn" },
  CONSTRAINT_CHANGED: { label: "Constraint", tone: "info" },
  DOC_CHANGED: { label: "Description", tone: "neutral" },
};

/** How two schemas differ in structure, whatever their layout. */
export function FieldChanges({ changes }: { changes: readonly FieldChangeFragment[] }) {
  if (changes.length === 0) return <p className="text-muted">No field differs.</p>;
  return (
    <ul aria-label="Structural changes" className="divide-y rounded-lg border">
      {changes.map(({ kind, path, before, after }, index) => (
        <li
          key={index}
          className="flex flex-wrap items-center gap-x-3 gap-y-1 px-3 py-1.5 text-xs wrap-anywhere"
        >
          <span className="flex w-20">
            <Badge tone={looks[kind].tone}>{looks[kind].label}</Badge>
          </span>
          <bdi className="font-mono font-semibold">{path || "(the whole schema)"}</bdi>
          <span className="flex flex-wrap items-center gap-x-1.5 font-mono text-muted">
            {kind !== "ADDED" && <Value value={before} />}
            {kind !== "ADDED" && kind !== "REMOVED" && (
              <ArrowRight aria-label="becomes" className="size-3" />
            )}
            {kind !== "REMOVED" && <Value value={after} />}
          </span>
        </li>
      ))}
    </ul>
  );
}

const Value = ({ value }: { value: unknown }) => (
  <bdi>{value === null ? "none" : typeof value === "string" ? value : JSON.stringify(value)}</bdi>
);
