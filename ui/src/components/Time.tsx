import { useAsOf } from "@/lib/address";
import { formatAgo, formatMoment } from "@/lib/format";

/** "2 h ago", or the moment itself if `exact`. In the past, "ago" would mislead, so it is exact. */
export function Time({ value, exact }: { value: string; exact?: boolean }) {
  const inPast = useAsOf() !== null;
  const moment = formatMoment(value);
  return (
    <time dateTime={value} title={moment} className="whitespace-nowrap">
      {exact || inPast ? moment : formatAgo(value)}
    </time>
  );
}
