import { useState, type ReactNode } from "react";
import { Input } from "@/components/Form";
import { formatCount } from "@/lib/format";

const FILTER_FROM = 9;
const MAX_SHOWN = 100;

interface Item {
  key: string;
  /** What the filter looks in. */
  text: string;
  content: ReactNode;
  picked?: boolean;
}

interface Props {
  /** What the items are, in the plural. */
  noun: string;
  items: Item[];
  onPick: (key: string) => void;
}

/** A list of buttons, with a filter once it is long. */
export function PickList({ noun, items, onPick }: Props) {
  const [filter, setFilter] = useState("");
  const matches = items.filter(({ text }) =>
    text.toLowerCase().includes(filter.trim().toLowerCase()),
  );
  return (
    <div className="space-y-2">
      {(items.length >= FILTER_FROM || filter) && (
        <Input
          type="search"
          aria-label={`Filter ${noun}`}
          placeholder={`Filter ${noun}`}
          value={filter}
          onChange={({ target }) => setFilter(target.value)}
        />
      )}
      <ul className="-mx-2">
        {matches.slice(0, MAX_SHOWN).map(({ key, content, picked }) => (
          <li key={key}>
            <button
              type="button"
              aria-pressed={picked}
              onClick={() => onPick(key)}
              className="flex h-7 w-full items-center gap-1.5 rounded-md px-2 text-left hover:bg-hover aria-pressed:bg-accent-soft aria-pressed:text-accent"
            >
              {content}
            </button>
          </li>
        ))}
      </ul>
      {matches.length === 0 && <p className="text-muted">No {noun} match.</p>}
      {matches.length > MAX_SHOWN && (
        <p className="text-xs text-faint">
          Filter to find the other {formatCount(matches.length - MAX_SHOWN)}.
        </p>
      )}
    </div>
  );
}
