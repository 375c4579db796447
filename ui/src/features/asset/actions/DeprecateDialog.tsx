import { useState } from "react";
import { useWrite } from "@/api/hooks";
import { AssetPicker } from "@/catalog/AssetPicker";
import { Labelled, Textarea } from "@/components/Form";
import { FormDialog, ReasonInput } from "@/components/FormDialog";
import {
  EditAssetDocument,
  EditDeprecateDocument,
  type AssetRefFragment,
} from "@/generated/graphql";
import type { ActionProps } from "./action";

export function DeprecateDialog({ asset: { id }, onClose }: ActionProps) {
  const write = useWrite(EditDeprecateDocument);
  const [note, setNote] = useState("");
  const [replacement, setReplacement] = useState<AssetRefFragment | null>(null);
  const input = { id, note: note || null, replacement: replacement?.id };
  return (
    <FormDialog
      title="Deprecate this asset"
      description="It stays in the catalog, with a warning on its page and in search."
      action="Deprecate"
      write={write}
      onClose={onClose}
      onSubmit={() => write.mutate({ input }, { onSuccess: onClose })}
    >
      <Labelled label="Note">
        <Textarea
          rows={3}
          placeholder="Why, and what its users should do"
          value={note}
          onChange={(event) => setNote(event.target.value)}
        />
      </Labelled>
      <AssetPicker label="Replacement" except={id} value={replacement} onChange={setReplacement} />
    </FormDialog>
  );
}

export function UndeprecateDialog({ asset: { id }, onClose }: ActionProps) {
  const write = useWrite(EditAssetDocument);
  const [reason, setReason] = useState("");
  const input = { id, clear: ["deprecation"], reason: reason || null };
  return (
    <FormDialog
      title="Lift the deprecation"
      description="Its warning goes, with the note and the replacement."
      action="Lift it"
      write={write}
      onClose={onClose}
      onSubmit={() => write.mutate({ input }, { onSuccess: onClose })}
    >
      <ReasonInput value={reason} onChange={setReason} />
    </FormDialog>
  );
}
