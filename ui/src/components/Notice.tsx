import { CircleAlert, CircleCheck, Info, TriangleAlert, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { cn } from "@/lib/cn";
import { tones, type Tone } from "./Badge";

const icons: Partial<Record<Tone, LucideIcon>> = {
  good: CircleCheck,
  warn: TriangleAlert,
  bad: CircleAlert,
};

interface Props {
  tone?: Tone;
  icon?: LucideIcon;
  title?: ReactNode;
  action?: ReactNode;
  role?: "alert" | "status";
  className?: string;
  children?: ReactNode;
}

export function Notice({ tone = "info", icon, title, action, role, className, children }: Props) {
  const Icon = icon ?? icons[tone] ?? Info;
  return (
    <div
      role={role}
      className={cn("flex items-start gap-2.5 rounded-lg px-3 py-2.5", tones[tone], className)}
    >
      <Icon className="mt-0.5" />
      <div className="min-w-0 flex-1 wrap-anywhere">
        {title && <p className="font-semibold">{title}</p>}
        {children && <div className="text-ink">{children}</div>}
      </div>
      {action}
    </div>
  );
}

/** Why a write was refused; nothing while it has not been. */
export function ErrorNotice({ error, className }: { error: Error | null; className?: string }) {
  return (
    error && (
      <Notice tone="bad" role="alert" className={className}>
        {error.message}
      </Notice>
    )
  );
}
