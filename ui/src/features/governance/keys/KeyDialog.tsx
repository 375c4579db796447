import { useState } from "react";
import { useWrite, type Read } from "@/api/hooks";
import { ChipsInput } from "@/components/ChipsInput";
import { Input, Labelled, Select } from "@/components/Form";
import { FormDialog } from "@/components/FormDialog";
import {
  GovDefineKeyDocument,
  type AttributeType,
  type GovKeyFragment,
  type GovKeysQuery,
} from "@/generated/graphql";
import { LookupFailure, lookupRefusal } from "../nameLookup";

export const typeLabels: Record<AttributeType, string> = {
  STRING: "Text",
  INTEGER: "Whole number",
  NUMBER: "Number",
  BOOLEAN: "Yes or no",
  DATE: "Date",
  LIST: "List of texts",
};

/** What is no number is sent as it was typed, for the server to refuse by name. */
function allowedValues(type: AttributeType, texts: string[]) {
  if (type === "BOOLEAN") return [];
  const numeric = type === "INTEGER" || type === "NUMBER";
  return texts.map((text) => (numeric && Number.isFinite(Number(text)) ? Number(text) : text));
}

interface Props {
  /** Without a key, it is a new one. */
  definition: Partial<GovKeyFragment>;
  defined: Read<GovKeysQuery>;
  onClose: () => void;
}

export function KeyDialog({ definition, defined, onClose }: Props) {
  const [key, setKey] = useState(definition.key ?? "");
  const [type, setType] = useState(definition.type ?? "STRING");
  const [allowed, setAllowed] = useState(definition.allowedValues?.map(String) ?? []);
  const [description, setDescription] = useState(definition.description ?? "");
  const write = useWrite(GovDefineKeyDocument);
  // The API would overwrite the definition that has this key.
  const mustBeFree = !definition.key && !write.isPending;
  const taken =
    mustBeFree && defined.data?.attributeDefinitions.some((other) => other.key === key.trim())
      ? "This key is defined already."
      : undefined;
  const input = {
    key,
    type,
    allowedValues: allowedValues(type, allowed),
    description: description || null,
  };
  return (
    <FormDialog
      title={definition.key ? "Edit key" : "Define a key"}
      action="Save"
      refusal={mustBeFree ? (taken ?? lookupRefusal(defined)) : undefined}
      write={write}
      onSubmit={() => write.mutate({ input }, { onSuccess: onClose })}
      onClose={onClose}
    >
      <div className="grid grid-cols-2 gap-3">
        <Labelled label="Key" hint={taken}>
          <Input
            required
            placeholder="cost_center"
            disabled={Boolean(definition.key)}
            value={key}
            onChange={({ target }) => setKey(target.value)}
          />
        </Labelled>
        <Labelled label="Type">
          <Select value={type} onChange={({ target }) => setType(target.value as AttributeType)}>
            {Object.entries(typeLabels).map(([value, label]) => (
              <option key={value} value={value}>
                {label}
              </option>
            ))}
          </Select>
        </Labelled>
      </div>
      <Labelled label="Description">
        <Input value={description} onChange={({ target }) => setDescription(target.value)} />
      </Labelled>
      {type !== "BOOLEAN" && (
        <Labelled label="Allowed values" hint="With none, any value of the type is allowed.">
          <ChipsInput
            label="Allowed values"
            placeholder="Add a value"
            suggestions={[]}
            value={allowed}
            onChange={setAllowed}
          />
        </Labelled>
      )}
      {mustBeFree && <LookupFailure lookup={defined} />}
    </FormDialog>
  );
}
