import { ChevronDown } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { cn } from "@/lib/cn";

const control =
  "w-full min-w-0 rounded-md border border-line-strong bg-surface px-2.5 text-ink focus-visible:-outline-offset-1 disabled:opacity-50";

export function Input({ className, ...props }: ComponentProps<"input">) {
  return <input autoComplete="off" className={cn(control, "h-8", className)} {...props} />;
}

export function Textarea({ className, ...props }: ComponentProps<"textarea">) {
  return <textarea dir="auto" className={cn(control, "block py-1.5", className)} {...props} />;
}

/** The browser's own list, which is at its best on phones and with screen readers. */
export function Select({ className, ...props }: ComponentProps<"select">) {
  return (
    <span className={cn("relative inline-flex min-w-0", className)}>
      <select className={cn(control, "h-8 appearance-none truncate pr-7")} {...props} />
      <ChevronDown className="pointer-events-none absolute top-2 right-2 text-faint" />
    </span>
  );
}

export function Checkbox({ children, className, ...props }: ComponentProps<"input">) {
  return (
    <label className={cn("flex cursor-pointer items-center gap-2", className)}>
      <input type="checkbox" className="size-3.5 shrink-0" {...props} />
      {children}
    </label>
  );
}

interface LabelledProps {
  label: string;
  hint?: ReactNode;
  className?: string;
  children: ReactNode;
}

/** One control under its label. */
export function Labelled({ label, hint, className, children }: LabelledProps) {
  return (
    <div className={cn("min-w-0", className)}>
      <label className="flex flex-col gap-1">
        <span className="text-xs font-medium text-muted">{label}</span>
        {children}
      </label>
      {hint && <p className="mt-1 text-xs text-faint">{hint}</p>}
    </div>
  );
}
