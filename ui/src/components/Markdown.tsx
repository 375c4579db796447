import { lazy, Suspense } from "react";
import { cn } from "@/lib/cn";

const MarkdownRenderer = lazy(() => import("./MarkdownRenderer"));

/** Shows the plain text until the parser has loaded. */
export function Markdown({ children, className }: { children: string; className?: string }) {
  return (
    <div className={cn("markdown", className)}>
      <Suspense fallback={<p>{children}</p>}>
        <MarkdownRenderer text={children} />
      </Suspense>
    </div>
  );
}
