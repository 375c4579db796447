import {
  Braces,
  ChartColumn,
  CircleDashed,
  Cog,
  Eye,
  Files,
  LayoutDashboard,
  Plug,
  Radio,
  Table2,
  type LucideIcon,
} from "lucide-react";
import type { AssetKind } from "@/generated/graphql";
import { cn } from "@/lib/cn";

export const kinds: Record<AssetKind, { label: string; icon: LucideIcon; color: string }> = {
  TABLE: { label: "Table", icon: Table2, color: "text-info" },
  VIEW: { label: "View", icon: Eye, color: "text-info" },
  TOPIC: { label: "Topic", icon: Radio, color: "text-past" },
  FILESET: { label: "Fileset", icon: Files, color: "text-info" },
  API: { label: "API", icon: Plug, color: "text-past" },
  DASHBOARD: { label: "Dashboard", icon: LayoutDashboard, color: "text-accent" },
  CHART: { label: "Chart", icon: ChartColumn, color: "text-accent" },
  SCHEMA: { label: "Schema", icon: Braces, color: "text-past" },
  JOB: { label: "Job", icon: Cog, color: "text-muted" },
  DATASET: { label: "Dataset", icon: CircleDashed, color: "text-faint" },
};

export function KindIcon({ kind, className }: { kind: AssetKind; className?: string }) {
  const { icon: Icon, color } = kinds[kind];
  return <Icon className={cn(color, className)} />;
}
