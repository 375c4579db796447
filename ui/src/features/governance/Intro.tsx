import type { ReactNode } from "react";

/** What a page is for, in a line, beside its controls. */
export function Intro({ actions, children }: { actions?: ReactNode; children: ReactNode }) {
  return (
    <div className="flex min-h-8 flex-wrap items-center justify-between gap-x-6 gap-y-3">
      <p className="min-w-64 flex-1 text-muted">{children}</p>
      {actions && <div className="flex max-w-full flex-wrap items-center gap-2">{actions}</div>}
    </div>
  );
}
