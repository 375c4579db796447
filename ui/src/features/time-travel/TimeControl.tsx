import { History } from "lucide-react";
import { useState } from "react";
import { Button } from "@/components/Button";
import { Input, Labelled } from "@/components/Form";
import { Popover } from "@/components/Popover";
import { useAddress, useAsOf } from "@/lib/address";
import { cn } from "@/lib/cn";

const HOUR = 3_600_000;
const SHORTCUTS = [
  ["An hour", HOUR],
  ["A day", 24 * HOUR],
  ["A week", 7 * 24 * HOUR],
  ["30 days", 30 * 24 * HOUR],
] as const;

/** As a `datetime-local` input spells it: in the user's zone, to the second. */
const localText = (date: Date) =>
  new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);

export function TimeControl() {
  const [open, setOpen] = useState(false);
  const asOf = useAsOf();
  const [, update] = useAddress();
  return (
    <Popover
      label="Time travel"
      align="start"
      open={open}
      onOpenChange={setOpen}
      trigger={
        <button type="button" className={cn("sidebar-item", asOf && "bg-past-soft! text-past!")}>
          <History />
          Time travel
        </button>
      }
    >
      <TimeForm
        asOf={asOf}
        onPick={(date) => {
          update({ asOf: date.toISOString() });
          setOpen(false);
        }}
      />
    </Popover>
  );
}

function TimeForm({ asOf, onPick }: { asOf: string | null; onPick: (date: Date) => void }) {
  const [now] = useState(() => new Date());
  const [text, setText] = useState(localText(asOf ? new Date(asOf) : now));
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  return (
    <form
      className="space-y-3"
      onSubmit={(event) => {
        event.preventDefault();
        onPick(new Date(text));
      }}
    >
      <p className="text-muted">See assets, their schemas and their lineage as they stood.</p>
      <div className="flex items-end gap-2">
        <Labelled label={`Date and time (${timeZone})`} className="flex-1">
          <Input
            type="datetime-local"
            required
            step={1}
            max={localText(now)}
            value={text}
            onChange={(event) => setText(event.target.value)}
          />
        </Labelled>
        <Button type="submit" variant="primary">
          Go
        </Button>
      </div>
      <div role="group" aria-label="Go back by" className="flex flex-wrap items-center gap-1.5">
        <span className="text-xs text-faint">Back</span>
        {SHORTCUTS.map(([label, span]) => (
          <Button key={label} size="sm" onClick={() => onPick(new Date(now.getTime() - span))}>
            {label}
          </Button>
        ))}
      </div>
    </form>
  );
}
