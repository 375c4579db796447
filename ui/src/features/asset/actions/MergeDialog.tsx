import { useState } from "react";
import { useWrite } from "@/api/hooks";
import { AssetPicker } from "@/catalog/AssetPicker";
import { FormDialog, ReasonInput } from "@/components/FormDialog";
import { Notice } from "@/components/Notice";
import { EditMergeDocument, type AssetRefFragment } from "@/generated/graphql";
import type { ActionProps } from "./action";

export function MergeDialog({ asset, onClose }: ActionProps) {
  const write = useWrite(EditMergeDocument);
  const [into, setInto] = useState<AssetRefFragment | null>(null);
  const [reason, setReason] = useState("");
  function merge() {
    if (into)
      write.mutate(
        { input: { from: asset.id, into: into.id, reason: reason || null } },
        { onSuccess: onClose },
      );
  }
  return (
    <FormDialog
      title="Merge into another asset"
      description="For two entries that are the same thing. The other keeps its name, and gains this one's owners, tags, lineage and history."
      action="Merge"
      danger
      refusal={into ? undefined : "Pick the asset to merge into."}
      write={write}
      onClose={onClose}
      onSubmit={merge}
    >
      <AssetPicker label="Merge into" except={asset.id} value={into} onChange={setInto} />
      <ReasonInput value={reason} onChange={setReason} />
      <Notice tone="warn">A merge cannot be undone.</Notice>
    </FormDialog>
  );
}
