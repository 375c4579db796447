import type { ComponentProps, ReactNode } from "react";
import { cn } from "@/lib/cn";

interface Props {
  label: string;
  columns: readonly ReactNode[];
  className?: string;
  children: ReactNode;
}

/** Scrolls sideways on its own where the page is too narrow for it. */
export function Table({ label, columns, className, children }: Props) {
  return (
    <div
      role="region"
      aria-label={label}
      tabIndex={0}
      className={cn("relative overflow-x-auto rounded-lg border", className)}
    >
      <table className="w-full">
        <thead className="bg-subtle text-xs text-muted">
          <tr>
            {columns.map((column, index) => (
              <th
                key={index}
                scope="col"
                className="h-8 px-3 text-left font-medium whitespace-nowrap"
              >
                {column}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

export function Row({ className, ...props }: ComponentProps<"tr">) {
  return <tr className={cn("border-t hover:bg-subtle", className)} {...props} />;
}

export function Cell({ className, ...props }: ComponentProps<"td">) {
  return <td className={cn("px-3 py-2", className)} {...props} />;
}
