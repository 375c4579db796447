import { useState } from "react";
import { useWrite } from "@/api/hooks";
import { useExpectedRevision } from "@/api/useExpectedRevision";
import { AssetPicker } from "@/catalog/AssetPicker";
import { Labelled, Textarea } from "@/components/Form";
import { FormDialog, ReasonInput } from "@/components/FormDialog";
import {
  EditAssetDocument,
  EditDeprecateDocument,
  type AssetRefFragment,
} from "@/generated/graphql";
import type { ActionProps } from "./action";

function deprecationOf({ deprecation }: ActionProps["asset"]) {
  if (!deprecation) return "Not deprecated";
  const { setBy, note, replacement } = deprecation;
  const lines = [`Deprecated by ${setBy}`, note, replacement && `Use ${replacement.name} instead.`];
  return lines.filter(Boolean).join("\n");
}

export function DeprecateDialog({ asset, onClose }: ActionProps) {
  const { id } = asset;
  const write = useWrite(EditDeprecateDocument);
  const expected = useExpectedRevision(asset.editRevision, write.error);
  const [note, setNote] = useState("");
  const [replacement, setReplacement] = useState<AssetRefFragment | null>(null);
  const input = { id, note: note || null, replacement: replacement?.id };
  return (
    <FormDialog
      title="Deprecate this asset"
      description="It stays in the catalog, with a warning on its page and in search."
      action="Deprecate"
      saved={deprecationOf(asset)}
      write={write}
      onClose={onClose}
      onSubmit={() =>
        write.mutate({ input: { ...input, expectedRevision: expected() } }, { onSuccess: onClose })
      }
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

export function UndeprecateDialog({ asset, onClose }: ActionProps) {
  const write = useWrite(EditAssetDocument);
  const expected = useExpectedRevision(asset.editRevision, write.error);
  const [reason, setReason] = useState("");
  const input = { id: asset.id, clear: ["deprecation"], reason: reason || null };
  return (
    <FormDialog
      title="Lift the deprecation"
      description="Its warning goes, with the note and the replacement."
      action="Lift it"
      saved={deprecationOf(asset)}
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
