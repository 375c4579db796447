import { useState } from "react";
import { useWrite } from "@/api/hooks";
import { FormDialog, ReasonInput } from "@/components/FormDialog";
import { EditRestoreDocument } from "@/generated/graphql";
import { formatMoment } from "@/lib/format";

interface Props {
  id: string;
  asOf: string;
  onClose: () => void;
}

export function RestoreDialog({ id, asOf, onClose }: Props) {
  const write = useWrite(EditRestoreDocument);
  const [reason, setReason] = useState("");
  return (
    <FormDialog
      title="Restore this asset"
      description={`What people had set on ${formatMoment(asOf)} is put back, as new changes. The history keeps everything since.`}
      action="Restore"
      write={write}
      onClose={onClose}
      onSubmit={() =>
        write.mutate({ input: { id, asOf, reason: reason || null } }, { onSuccess: onClose })
      }
    >
      <ReasonInput value={reason} onChange={setReason} />
    </FormDialog>
  );
}
