import { useState } from "react";
import type { Operation } from "@/api/client";
import { useWrite } from "@/api/hooks";
import { Input, Labelled } from "@/components/Form";
import { FormDialog, ReasonInput } from "@/components/FormDialog";
import { EditAliasDocument, EditRenameDocument, type AddAliasInput } from "@/generated/graphql";
import type { ActionProps } from "./action";

export function RenameDialog(props: ActionProps) {
  return (
    <NameDialog
      {...props}
      operation={EditRenameDocument}
      title="Rename this asset"
      description="It keeps its notes, lineage and history, and the old name still leads to it. The source is not changed."
      action="Rename"
    />
  );
}

export function AliasDialog(props: ActionProps) {
  return (
    <NameDialog
      {...props}
      operation={EditAliasDocument}
      title="Add another name"
      description="The name will lead to this asset. An asset that has it already is merged into this one, for good."
      action="Add the name"
    />
  );
}

interface Props extends ActionProps {
  operation: Operation<unknown, { input: AddAliasInput }>;
  title: string;
  description: string;
  action: string;
}

function NameDialog({ asset, operation, ...dialog }: Props) {
  const write = useWrite(operation);
  const [name, setName] = useState(asset.name);
  const [namespace, setNamespace] = useState(asset.namespace);
  const [reason, setReason] = useState("");
  const input = { id: asset.id, name, namespace, reason: reason || null };
  return (
    <FormDialog
      {...dialog}
      write={write}
      onSubmit={() => write.mutate({ input }, { onSuccess: dialog.onClose })}
    >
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
