import { useState, type ReactNode } from "react";
import type { Operation } from "@/api/client";
import { isEditConflict } from "@/api/errors";
import { useWrite } from "@/api/hooks";
import { Button } from "./Button";
import { FormDialog } from "./FormDialog";
import { toast } from "./Toast";

interface Props<Variables> {
  /** The verb, on this button and on the dialog's. */
  action: string;
  question: string;
  /** What the toast says afterwards. */
  done: string;
  operation: Operation<unknown, Variables>;
  variables: NoInfer<Variables>;
  danger?: boolean;
  refusal?: string;
  onDone?: () => void;
  /** What will happen. */
  children: ReactNode;
}

/** A write that cannot be taken back, and so asks first. */
export function ConfirmButton<Variables>({
  action,
  question,
  done,
  operation,
  variables,
  danger,
  refusal,
  onDone,
  children,
}: Props<Variables>) {
  const [open, setOpen] = useState(false);
  // The page may refresh under the dialog. What is sent is what the person was asked about.
  const [asked, setAsked] = useState(variables);
  const write = useWrite(operation);

  function ask() {
    // A write that is still on its way is kept, so that it cannot be sent twice.
    if (write.isError) write.reset();
    setAsked(variables);
    setOpen(true);
  }

  function confirm() {
    // After a conflict the page has been read again, and the person has seen the warning.
    const sent = isEditConflict(write.error) ? variables : asked;
    setAsked(sent);
    // The write often takes this button's row away, and `mutate` calls nothing back after that.
    write.mutateAsync(sent).then(
      () => {
        toast(done);
        setOpen(false);
        onDone?.();
      },
      (error: unknown) => {
        // The newer edit may have taken the row away too, and the dialog's warning with it.
        if (isEditConflict(error)) toast("Not done: this was edited in the meantime");
      },
    );
  }

  return (
    <>
      <Button size="sm" refusal={refusal} onClick={ask}>
        {action}…
      </Button>
      {open && (
        <FormDialog
          title={question}
          action={action}
          danger={danger}
          write={write}
          onSubmit={confirm}
          onClose={() => setOpen(false)}
        >
          <p className="wrap-anywhere text-muted">{children}</p>
        </FormDialog>
      )}
    </>
  );
}
