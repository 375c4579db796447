import { Check, Hourglass, Play, TriangleAlert, X, type LucideIcon } from "lucide-react";
import { Badge, type Tone } from "@/components/Badge";
import type { SourceRunState } from "@/generated/graphql";
import { sentenceCase } from "@/lib/format";

const looks: Record<SourceRunState, { tone: Tone; icon: LucideIcon }> = {
  QUEUED: { tone: "neutral", icon: Hourglass },
  RUNNING: { tone: "info", icon: Play },
  SUCCEEDED: { tone: "good", icon: Check },
  PARTIAL: { tone: "warn", icon: TriangleAlert },
  FAILED: { tone: "bad", icon: X },
};

export function RunState({ state }: { state: SourceRunState }) {
  return <Badge {...looks[state]}>{sentenceCase(state)}</Badge>;
}
