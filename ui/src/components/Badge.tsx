import type { LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";
import { cn } from "@/lib/cn";

export const tones = {
  neutral: "bg-hover text-muted",
  accent: "bg-accent-soft text-accent",
  good: "bg-good-soft text-good",
  warn: "bg-warn-soft text-warn",
  bad: "bg-bad-soft text-bad",
  info: "bg-info-soft text-info",
  past: "bg-past-soft text-past",
};

export type Tone = keyof typeof tones;

interface Props extends ComponentProps<"span"> {
  tone?: Tone;
  icon?: LucideIcon;
}

export function Badge({ tone = "neutral", icon: Icon, className, children, ...props }: Props) {
  return (
    <span
      className={cn(
        "inline-flex h-5 max-w-full shrink-0 items-center gap-1 rounded px-1.5 align-middle text-xs font-medium",
        tones[tone],
        className,
      )}
      {...props}
    >
      {Icon && <Icon className="size-3" />}
      <bdi className="truncate">{children}</bdi>
    </span>
  );
}
