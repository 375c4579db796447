import type { ComponentProps, ReactNode } from "react";
import { cn } from "@/lib/cn";

interface HeaderProps {
  /** Also names the browser's tab. */
  title: string;
  description?: ReactNode;
  /** A line above the title, such as the way back. */
  above?: ReactNode;
  actions?: ReactNode;
  tabs?: ReactNode;
}

export const DocumentTitle = ({ children }: { children: string }) => (
  <title>{`${children} · Cadastre`}</title>
);

export function PageHeader({ title, description, above, actions, tabs }: HeaderProps) {
  return (
    <header className="shrink-0 border-b gutter pt-6">
      <DocumentTitle>{title}</DocumentTitle>
      <div
        className={cn("flex flex-wrap items-start justify-between gap-3", tabs ? "pb-3" : "pb-5")}
      >
        <div className="min-w-0">
          {above && <div className="mb-1 text-muted">{above}</div>}
          <h1 className="text-xl font-semibold tracking-tight wrap-anywhere">
            <bdi>{title}</bdi>
          </h1>
          {description && <div className="mt-1 text-muted">{description}</div>}
        </div>
        {actions && <div className="flex flex-wrap items-center gap-2">{actions}</div>}
      </div>
      {tabs}
    </header>
  );
}

export function PageBody({ className, ...props }: ComponentProps<"div">) {
  return <div className={cn("min-w-0 gutter py-6", className)} {...props} />;
}

interface SectionProps {
  title: ReactNode;
  actions?: ReactNode;
  className?: string;
  children: ReactNode;
}

export function Section({ title, actions, className, children }: SectionProps) {
  return (
    <section className={cn("min-w-0", className)}>
      <div className="mb-2 flex min-h-7 items-center justify-between gap-3">
        <h2 className="flex items-center gap-2 font-semibold">{title}</h2>
        {actions}
      </div>
      {children}
    </section>
  );
}

export function Card({ className, ...props }: ComponentProps<"div">) {
  return <div className={cn("min-w-0 rounded-lg border bg-surface", className)} {...props} />;
}
