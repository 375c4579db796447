import { useVirtualizer } from "@tanstack/react-virtual";
import { useEffect, useRef } from "react";
import type { AssetFieldFragment } from "@/generated/graphql";
import { cn } from "@/lib/cn";
import { COLUMNS, FieldRow, WIDE_ONLY } from "./FieldRow";
import type { Keys } from "./keys";
import type { TreeRow } from "./tree";

const ROW_HEIGHT = 36;
const HEADER_HEIGHT = 32;

interface Props {
  rows: TreeRow<AssetFieldFragment>[];
  keys: Keys;
  chosen: string | null;
  collapsed: string[];
  onToggle: (path: string) => void;
  onChoose: (path: string) => void;
}

/** Draws only the rows in sight, so that thousands of columns cost no more than thirty. */
export function FieldTable({ rows, keys, chosen, collapsed, onToggle, onChoose }: Props) {
  const scroller = useRef<HTMLDivElement>(null);
  const virtualizer = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    paddingStart: HEADER_HEIGHT,
    overscan: 12,
  });

  // Brings a linked field into sight. One that was clicked is there already.
  const chosenIndex = rows.findIndex(({ field }) => field.path === chosen);
  useEffect(() => {
    const { startIndex = 0, endIndex = 0 } = virtualizer.range ?? {};
    if (chosenIndex >= 0 && (chosenIndex < startIndex || chosenIndex > endIndex))
      virtualizer.scrollToIndex(chosenIndex, { align: "center" });
  }, [chosenIndex, virtualizer]);

  return (
    <div ref={scroller} className="@container min-h-0 flex-1 basis-0 overflow-y-auto border-t">
      <div
        role="table"
        aria-label="Fields"
        aria-rowcount={rows.length + 1}
        className="relative"
        style={{ height: virtualizer.getTotalSize() }}
      >
        <div
          role="row"
          aria-rowindex={1}
          className={cn(COLUMNS, "sticky top-0 z-2 bg-subtle text-xs font-medium text-muted")}
          style={{ height: HEADER_HEIGHT }}
        >
          <span role="columnheader">Name</span>
          <span role="columnheader">Type</span>
          <span role="columnheader" className={WIDE_ONLY}>
            Description
          </span>
          <span role="columnheader" className="@max-md:hidden">
            Sensitivity
          </span>
        </div>
        {virtualizer.getVirtualItems().map(({ index, start }) => {
          const row = rows[index]!;
          const { path } = row.field;
          return (
            <FieldRow
              key={path}
              row={row}
              index={index}
              keys={keys}
              chosen={path === chosen}
              collapsed={collapsed.includes(path)}
              onToggle={() => onToggle(path)}
              onChoose={() => onChoose(path)}
              style={{ top: start, height: ROW_HEIGHT }}
            />
          );
        })}
      </div>
    </div>
  );
}
