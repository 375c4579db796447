import {
  Building2,
  CornerDownRight,
  Globe,
  Lock,
  ShieldAlert,
  type LucideIcon,
} from "lucide-react";
import { Badge, type Tone } from "@/components/Badge";
import type { Sensitivity } from "@/generated/graphql";
import { cn } from "@/lib/cn";
import { sentenceCase } from "@/lib/format";

const looks: Record<Sensitivity, { tone: Tone; icon: LucideIcon }> = {
  PUBLIC: { tone: "neutral", icon: Globe },
  INTERNAL: { tone: "neutral", icon: Building2 },
  CONFIDENTIAL: { tone: "warn", icon: Lock },
  RESTRICTED: { tone: "bad", icon: ShieldAlert },
};

/** From least to most. */
export const sensitivities = Object.keys(looks) as Sensitivity[];

/** A declared level is filled; one that has flowed in along lineage is outlined, with an arrow. */
export function SensitivityBadge({
  level,
  inherited,
}: {
  level: Sensitivity;
  inherited?: boolean;
}) {
  const { tone, icon } = looks[level];
  return (
    <Badge
      tone={tone}
      icon={inherited ? CornerDownRight : icon}
      title={inherited ? "Inherited along lineage" : undefined}
      className={cn(
        "relative",
        inherited && "border border-dashed border-current/50 bg-transparent",
      )}
    >
      {sentenceCase(level)}
      {inherited && <span className="sr-only">, inherited</span>}
    </Badge>
  );
}
