import type { ReactNode } from "react";
import { Button } from "./Button";
import { Dialog } from "./Dialog";
import { Input, Labelled } from "./Form";
import { ErrorNotice } from "./Notice";

interface Props {
  title: string;
  description?: ReactNode;
  /** The verb on the button. */
  action: string;
  danger?: boolean;
  refusal?: string;
  write: { isPending: boolean; error: Error | null };
  onSubmit: () => void;
  onClose: () => void;
  children: ReactNode;
}

/** A dialog that ends in one write. A refusal shows inside it, and keeps what was typed. */
export function FormDialog({
  action,
  danger,
  refusal,
  write,
  onSubmit,
  children,
  ...dialog
}: Props) {
  return (
    <Dialog {...dialog}>
      <form
        className="space-y-3"
        onSubmit={(event) => {
          event.preventDefault();
          onSubmit();
        }}
      >
        {children}
        <ErrorNotice error={write.error} />
        <div className="flex justify-end gap-2 pt-2">
          <Button onClick={dialog.onClose}>Cancel</Button>
          <Button
            type="submit"
            variant={danger ? "danger" : "primary"}
            busy={write.isPending}
            refusal={refusal}
          >
            {action}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}

export function ReasonInput({
  value,
  onChange,
}: {
  value: string;
  onChange: (value: string) => void;
}) {
  return (
    <Labelled label="Reason">
      <Input
        placeholder="Optional, for the history"
        value={value}
        onChange={(event) => onChange(event.target.value)}
      />
    </Labelled>
  );
}
