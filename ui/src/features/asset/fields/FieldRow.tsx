import { ChevronRight, KeyRound, Layers, Link2 } from "lucide-react";
import type { CSSProperties } from "react";
import { SensitivityBadge } from "@/catalog/SensitivityBadge";
import { Badge } from "@/components/Badge";
import type { AssetFieldFragment } from "@/generated/graphql";
import { cn } from "@/lib/cn";
import { plainText } from "@/lib/plainText";
import { keysOf, type Keys } from "./keys";
import type { TreeRow } from "./tree";

export const COLUMNS =
  "gutter grid grid-cols-2 items-center gap-4 border-b @md:grid-cols-[1fr_1fr_7rem] @2xl:grid-cols-[3fr_3fr_5fr_7rem]";
export const WIDE_ONLY = "@max-2xl:hidden";

interface Props {
  row: TreeRow<AssetFieldFragment>;
  index: number;
  keys: Keys;
  chosen: boolean;
  collapsed: boolean;
  onToggle: () => void;
  onChoose: () => void;
  style: CSSProperties;
}

export function FieldRow({
  row,
  index,
  keys,
  chosen,
  collapsed,
  onToggle,
  onChoose,
  style,
}: Props) {
  const { path, type, nullable, description, tags, effectiveSensitivity } = row.field;
  const { primary, partition, foreign } = keysOf(path, keys);
  return (
    <div
      role="row"
      aria-rowindex={index + 2}
      style={style}
      className={cn(COLUMNS, "absolute inset-x-0", chosen ? "bg-accent-soft" : "hover:bg-subtle")}
    >
      <div
        role="cell"
        className="flex min-w-0 items-center gap-1.5"
        style={{ paddingLeft: row.ancestors.length * 16 }}
      >
        {row.hasChildren && (
          <button
            type="button"
            aria-label={`Fields of ${path}`}
            aria-expanded={!collapsed}
            onClick={onToggle}
            className="relative z-1 -mr-1.5 -ml-5 grid h-6 w-5 shrink-0 place-items-center rounded text-faint hover:text-ink"
          >
            <ChevronRight className={cn("size-3.5", !collapsed && "rotate-90")} />
          </button>
        )}
        {/* The button is stretched over the whole row. */}
        <button
          type="button"
          aria-label={path}
          aria-current={chosen}
          onClick={onChoose}
          className="scroll-mt-10 truncate font-mono text-xs font-medium after:absolute after:inset-0"
        >
          <bdi>{row.name}</bdi>
        </button>
        {primary && <KeyRound role="img" aria-label="Primary key" className="size-3 text-warn" />}
        {foreign.length > 0 && (
          <Link2 role="img" aria-label="Foreign key" className="size-3 text-info" />
        )}
        {partition && (
          <Layers role="img" aria-label="Partition key" className="size-3 text-faint" />
        )}
      </div>
      <div role="cell" className="flex min-w-0 items-baseline gap-2 text-xs">
        <span className="truncate font-mono text-muted">{type}</span>
        {nullable === false && <span className="shrink-0 text-faint">not null</span>}
      </div>
      <div role="cell" className={cn(WIDE_ONLY, "flex min-w-0 items-center gap-1.5 text-muted")}>
        <bdi className="truncate">{plainText(description ?? "")}</bdi>
        {tags.slice(0, 2).map((tag) => (
          <Badge key={tag} className="max-w-24">
            {tag}
          </Badge>
        ))}
      </div>
      <div role="cell" className="flex @max-md:hidden">
        {effectiveSensitivity && <SensitivityBadge {...effectiveSensitivity} />}
      </div>
    </div>
  );
}
