import { useState } from "react";
import { useWrite } from "@/api/hooks";
import { compatibilityRules } from "@/catalog/schema/vocabulary";
import { Checkbox, Labelled, Select } from "@/components/Form";
import { FormDialog } from "@/components/FormDialog";
import {
  SubjectConfigureDocument,
  type Compatibility,
  type SubjectSettingsFragment,
} from "@/generated/graphql";
import { sentenceCase } from "@/lib/format";

export function LevelDialog({
  subject,
  onClose,
}: {
  subject: SubjectSettingsFragment;
  onClose: () => void;
}) {
  const [compatibility, setCompatibility] = useState(subject.compatibility ?? "BACKWARD");
  const [enforcement, setEnforcement] = useState(subject.enforcement ?? "STRICT");
  const write = useWrite(SubjectConfigureDocument);
  const input = { subject: subject.name, compatibility, enforcement };
  return (
    <FormDialog
      title="Compatibility level"
      description="A producer may tighten it. Loosening it takes an owner or an admin."
      action="Save"
      write={write}
      onSubmit={() => write.mutate({ input }, { onSuccess: onClose })}
      onClose={onClose}
    >
      <Labelled label="Level" hint={compatibilityRules[compatibility]}>
        <Select
          value={compatibility}
          onChange={({ target }) => setCompatibility(target.value as Compatibility)}
        >
          {Object.keys(compatibilityRules).map((level) => (
            <option key={level} value={level}>
              {sentenceCase(level)}
            </option>
          ))}
        </Select>
      </Labelled>
      <Checkbox
        checked={enforcement === "ADVISORY"}
        onChange={({ target }) => setEnforcement(target.checked ? "ADVISORY" : "STRICT")}
      >
        Advisory: register an incompatible schema, and mark it
      </Checkbox>
    </FormDialog>
  );
}
