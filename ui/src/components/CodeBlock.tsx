import { cn } from "@/lib/cn";
import { CopyButton } from "./CopyButton";

interface Props {
  label: string;
  className?: string;
  children: string;
}

export function CodeBlock({ label, className, children }: Props) {
  return (
    <div className={cn("relative min-w-0 rounded-lg border bg-subtle text-left", className)}>
      <pre
        tabIndex={0}
        className="max-h-96 overflow-auto rounded-lg py-2.5 pr-10 pl-3 font-mono text-xs wrap-anywhere whitespace-pre-wrap"
      >
        {children}
      </pre>
      <div className="absolute top-1 right-1">
        <CopyButton text={children} label={`Copy ${label}`} />
      </div>
    </div>
  );
}
