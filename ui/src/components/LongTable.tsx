import { useState, type ComponentProps, type ReactNode } from "react";
import { formatCount } from "@/lib/format";
import { Button } from "./Button";
import { Table } from "./Table";

const PAGE = 200;

interface Props<Item> extends Omit<ComponentProps<typeof Table>, "children"> {
  rows: readonly Item[];
  children: (row: Item, index: number) => ReactNode;
}

/** A table of rows that are all at hand, drawn a page at a time. */
export function LongTable<Item>({ rows, children, ...table }: Props<Item>) {
  const [shown, setShown] = useState(PAGE);
  return (
    <div>
      <Table {...table}>{rows.slice(0, shown).map(children)}</Table>
      {rows.length > shown && (
        <div className="flex items-center justify-center gap-3 py-4 text-muted">
          {formatCount(shown)} of {formatCount(rows.length)}
          <Button onClick={() => setShown(shown + PAGE)}>Show more</Button>
        </div>
      )}
    </div>
  );
}
