import { Card } from "@/components/Page";
import { formatCount } from "@/lib/format";
import { Bar } from "./Bar";
import { percent } from "./measures";

interface Props {
  label: string;
  part: number;
  whole: number;
  hint?: string;
}

export function ShareCard({ label, part, whole, hint }: Props) {
  return (
    <Card role="group" aria-label={label} className="p-4">
      <p className="font-medium text-muted">{label}</p>
      <p className="mt-1 mb-3 flex flex-wrap items-baseline gap-x-2 tabular-nums">
        <span className="text-2xl font-semibold tracking-tight">{percent(part, whole)}%</span>
        <span className="text-xs text-faint">
          {formatCount(part)} of {formatCount(whole)}
        </span>
      </p>
      <Bar percent={percent(part, whole)} />
      {hint && <p className="mt-3 text-xs text-muted">{hint}</p>}
    </Card>
  );
}
