import { useState } from "react";
import { Input, Select } from "./Form";

/** Names and sizes, smallest first. */
type Units = readonly (readonly [string, number])[];

export const MINUTE_UNITS: Units = [
  ["minutes", 1],
  ["hours", 60],
  ["days", 1440],
];
export const DAY_UNITS: Units = [
  ["days", 1],
  ["weeks", 7],
  ["years", 365],
];

interface Props {
  label: string;
  units: Units;
  /** In the smallest unit. */
  value: number | null;
  onChange: (value: number | null) => void;
}

/** A length of time in the unit of the user's choice. */
export function DurationInput({ label, units, value, onChange }: Props) {
  const [entry, setEntry] = useState(() => {
    const unit = units.findLast(([, size]) => value && value % size === 0)?.[1] ?? 1;
    return { unit, amount: value === null ? "" : String(value / unit) };
  });

  function change(next: typeof entry) {
    setEntry(next);
    onChange(next.amount === "" ? null : Math.round(Number(next.amount) * next.unit));
  }

  return (
    <div className="flex gap-2">
      <Input
        aria-label={label}
        type="number"
        min={0}
        step="any"
        value={entry.amount}
        onChange={(event) => change({ ...entry, amount: event.target.value })}
      />
      <Select
        aria-label={`Unit of ${label}`}
        className="w-28 shrink-0"
        value={entry.unit}
        onChange={(event) => change({ ...entry, unit: Number(event.target.value) })}
      >
        {units.map(([name, size]) => (
          <option key={name} value={size}>
            {name}
          </option>
        ))}
      </Select>
    </div>
  );
}
