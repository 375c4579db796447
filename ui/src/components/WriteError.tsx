import type { ReactNode } from "react";
import { isEditConflict } from "@/api/errors";
import { ErrorNotice, Notice } from "./Notice";

interface Props {
  error: Error | null;
  /** What is saved at present. Without it, a conflict is told in the server's words. */
  saved?: ReactNode;
  className?: string;
}

/** Why an edit was refused. A conflict is only a warning, since the person may overrule it. */
export function WriteError({ error, saved, className }: Props) {
  if (!error || !isEditConflict(error)) return <ErrorNotice error={error} className={className} />;
  return (
    <Notice tone="warn" role="alert" title="This was edited in the meantime" className={className}>
      {saved ? (
        <>
          <p>Nothing of yours is saved yet, and what you entered is kept. The saved value is:</p>
          <div dir="auto" className="mt-1.5 border-l-2 border-warn/40 pl-2 whitespace-pre-wrap">
            {saved}
          </div>
        </>
      ) : (
        <p className="first-letter:uppercase">
          {error.message}. Nothing of yours is saved yet. Going on overwrites that edit, and any
          other that is in the way.
        </p>
      )}
    </Notice>
  );
}
