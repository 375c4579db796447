import { useState, type ComponentProps } from "react";
import { useWrite } from "@/api/hooks";
import { useExpectedRevision } from "@/api/useExpectedRevision";
import { Input, Labelled } from "@/components/Form";
import { FormDialog, ReasonInput } from "@/components/FormDialog";
import { EditAliasDocument, EditRenameDocument, type AddAliasInput } from "@/generated/graphql";
import type { ActionProps } from "./action";

export function RenameDialog({ asset, onClose }: ActionProps) {
  const write = useWrite(EditRenameDocument);
  const expected = useExpectedRevision(asset.editRevision, write.error);
  return (
    <NameDialog
      asset={asset}
      title="Rename this asset"
      description="It keeps its notes, lineage and history, and the old name still leads to it. The source is not changed."
      action="Rename"
      write={write}
      saved={`${asset.name} in ${asset.namespace}`}
      onSubmit={(input) =>
        write.mutate({ input: { ...input, expectedRevision: expected() } }, { onSuccess: onClose })
      }
      onClose={onClose}
    />
  );
}

export function AliasDialog({ asset, onClose }: ActionProps) {
  const write = useWrite(EditAliasDocument);
  return (
    <NameDialog
      asset={asset}
      title="Add another name"
      description="The name will lead to this asset. An asset that has it already is merged into this one, for good."
      action="Add the name"
      write={write}
      onSubmit={(input) => write.mutate({ input }, { onSuccess: onClose })}
      onClose={onClose}
    />
  );
}

interface Props extends Omit<ComponentProps<typeof FormDialog>, "onSubmit" | "children"> {
  asset: ActionProps["asset"];
  onSubmit: (input: AddAliasInput) => void;
}

function NameDialog({ asset, onSubmit, ...dialog }: Props) {
  const [name, setName] = useState(asset.name);
  const [namespace, setNamespace] = useState(asset.namespace);
  const [reason, setReason] = useState("");
  const input = { id: asset.id, name, namespace, reason: reason || null };
  return (
    <FormDialog {...dialog} onSubmit={() => onSubmit(input)}>
      <Labelled label="Name">
        <Input required value={name} onChange={(event) => setName(event.target.value)} />
      </Labelled>
      <Labelled label="Namespace">
        <Input required value={namespace} onChange={(event) => setNamespace(event.target.value)} />
      </Labelled>
      <ReasonInput value={reason} onChange={setReason} />
    </FormDialog>
  );
}
