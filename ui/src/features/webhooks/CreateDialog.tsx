import { useState } from "react";
import { useWrite } from "@/api/hooks";
import { changeKinds, typePatterns } from "@/catalog/changeKinds";
import { useValuesInUse } from "@/catalog/useValuesInUse";
import { ChipsInput } from "@/components/ChipsInput";
import { Input, Labelled, Select } from "@/components/Form";
import { FormDialog } from "@/components/FormDialog";
import { WebhookCreateDocument, type WebhookFormat } from "@/generated/graphql";
import { SecretDialog } from "./SecretDialog";
import { formats } from "./wording";

const TYPES = [
  "cadastre.schema.registered",
  "cadastre.sla.breached",
  ...changeKinds.flatMap(typePatterns),
].sort();

export function CreateDialog({ onClose }: { onClose: (created?: string) => void }) {
  const [url, setUrl] = useState("");
  const [format, setFormat] = useState<WebhookFormat>("CLOUD_EVENTS");
  const [description, setDescription] = useState("");
  const [types, setTypes] = useState<string[]>([]);
  const [namespaces, setNamespaces] = useState<string[]>([]);
  const [owners, setOwners] = useState<string[]>([]);
  const knownNamespaces = useValuesInUse("namespaces");
  const knownOwners = useValuesInUse("owners");
  const write = useWrite(WebhookCreateDocument);

  if (write.data) {
    const { secret, webhook } = write.data.createWebhook;
    return <SecretDialog secret={secret} format={format} onClose={() => onClose(webhook.id)} />;
  }
  return (
    <FormDialog
      title="New webhook"
      description="It is sent the changes from now on that pass all its filters."
      action="Create"
      write={write}
      onSubmit={() =>
        write.mutate({
          input: {
            url,
            format,
            types,
            namespaces,
            owners,
            description: description.trim() || null,
          },
        })
      }
      onClose={() => onClose()}
    >
      <div className="grid gap-3 sm:grid-cols-[1fr_8.5rem]">
        <Labelled label="URL">
          <Input
            required
            type="url"
            placeholder={
              format === "SLACK" ? "https://hooks.slack.com/services/…" : "https://example.com/hook"
            }
            value={url}
            onChange={({ target }) => setUrl(target.value)}
          />
        </Labelled>
        <Labelled label="Format">
          <Select
            value={format}
            onChange={({ target }) => setFormat(target.value as WebhookFormat)}
          >
            {Object.entries(formats).map(([value, label]) => (
              <option key={value} value={value}>
                {label}
              </option>
            ))}
          </Select>
        </Labelled>
      </div>
      <Labelled label="Description">
        <Input
          placeholder="Optional, to name it in the list"
          value={description}
          onChange={({ target }) => setDescription(target.value)}
        />
      </Labelled>
      <Labelled label="Types" hint="Like cadastre.sla.breached, or cadastre.schema.* for several">
        <ChipsInput
          label="Types"
          placeholder="Any type"
          suggestions={TYPES}
          value={types}
          onChange={setTypes}
        />
      </Labelled>
      <Labelled label="Namespaces">
        <ChipsInput
          label="Namespaces"
          placeholder="Any namespace"
          suggestions={knownNamespaces}
          value={namespaces}
          onChange={setNamespaces}
        />
      </Labelled>
      <Labelled label="Owners" hint="A schema change also counts for the owners downstream of it">
        <ChipsInput
          label="Owners"
          placeholder="Any owner"
          suggestions={knownOwners}
          value={owners}
          onChange={setOwners}
        />
      </Labelled>
    </FormDialog>
  );
}
