import { cn } from "@/lib/cn";

/** A share, always drawn beside its figure. */
export function Bar({ percent, className }: { percent: number; className?: string }) {
  return (
    <span
      aria-hidden
      className={cn("block h-1.5 overflow-hidden rounded-full bg-hover", className)}
    >
      <span className="block h-full rounded-full bg-accent" style={{ width: `${percent}%` }} />
    </span>
  );
}
