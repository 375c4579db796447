import { useState } from "react";
import { useWrite } from "@/api/hooks";
import { useExpectedRevision } from "@/api/useExpectedRevision";
import { FormDialog, ReasonInput } from "@/components/FormDialog";
import { EditRestoreDocument, type AssetPageFragment } from "@/generated/graphql";
import { formatMoment } from "@/lib/format";

interface Props {
  asset: AssetPageFragment;
  asOf: string;
  onClose: () => void;
}

export function RestoreDialog({ asset, asOf, onClose }: Props) {
  const write = useWrite(EditRestoreDocument);
  const expected = useExpectedRevision(asset.editRevision, write.error);
  const [reason, setReason] = useState("");
  const input = { id: asset.id, asOf, reason: reason || null };
  return (
    <FormDialog
      title="Restore this asset"
      description={`What people had set on ${formatMoment(asOf)} is put back, as new changes. The history keeps everything since.`}
      action="Restore"
      write={write}
      onClose={onClose}
      onSubmit={() =>
        write.mutate({ input: { ...input, expectedRevision: expected() } }, { onSuccess: onClose })
      }
    >
      <ReasonInput value={reason} onChange={setReason} />
    </FormDialog>
  );
}
