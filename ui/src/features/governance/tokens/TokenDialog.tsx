import { useState } from "react";
import { useWrite } from "@/api/hooks";
import { Button } from "@/components/Button";
import { ChipsInput } from "@/components/ChipsInput";
import { CodeBlock } from "@/components/CodeBlock";
import { Dialog } from "@/components/Dialog";
import { Checkbox, Input, Labelled } from "@/components/Form";
import { FormDialog } from "@/components/FormDialog";
import { GovCreateTokenDocument, type Role } from "@/generated/graphql";
import { sentenceCase } from "@/lib/format";

const ROLES: [Role, string][] = [
  ["VIEWER", "reads"],
  ["PRODUCER", "registers schemas, and sends lineage and crawls"],
  ["STEWARD", "edits any asset's governance"],
  ["ADMIN", "does all"],
];

export function TokenDialog({ onClose }: { onClose: () => void }) {
  const [subject, setSubject] = useState("");
  const [roles, setRoles] = useState<Role[]>(["VIEWER"]);
  const [groups, setGroups] = useState<string[]>([]);
  const [days, setDays] = useState("30");
  const write = useWrite(GovCreateTokenDocument);

  if (write.data) {
    return (
      <Dialog
        title="Copy the token now"
        description="It is not stored, and cannot be shown again."
        onClose={onClose}
      >
        <CodeBlock label="the token">{write.data.createToken.secret}</CodeBlock>
        <div className="mt-4 text-right">
          <Button variant="primary" onClick={onClose}>
            Done
          </Button>
        </div>
      </Dialog>
    );
  }
  return (
    <FormDialog
      title="New token"
      action="Create"
      refusal={roles.length === 0 ? "Pick a role." : undefined}
      write={write}
      onSubmit={() =>
        write.mutate({ input: { subject, roles, groups, expiresInDays: Number(days) } })
      }
      onClose={onClose}
    >
      <div className="grid grid-cols-[1fr_7rem] gap-3">
        <Labelled label="Stands for" hint="The author of what it does">
          <Input
            required
            placeholder="nightly-crawler"
            value={subject}
            onChange={({ target }) => setSubject(target.value)}
          />
        </Labelled>
        <Labelled label="Days valid">
          <Input
            required
            type="number"
            min={1}
            value={days}
            onChange={({ target }) => setDays(target.value)}
          />
        </Labelled>
      </div>
      <fieldset className="space-y-1">
        <legend className="text-xs font-medium text-muted">Roles</legend>
        {ROLES.map(([role, power]) => (
          <Checkbox
            key={role}
            checked={roles.includes(role)}
            onChange={({ target }) =>
              setRoles(target.checked ? [...roles, role] : roles.filter((other) => other !== role))
            }
          >
            {sentenceCase(role)} <span className="text-muted">{power}</span>
          </Checkbox>
        ))}
      </fieldset>
      <Labelled label="Teams">
        <ChipsInput
          label="Teams"
          placeholder="A team whose assets it may edit"
          suggestions={[]}
          value={groups}
          onChange={setGroups}
        />
      </Labelled>
    </FormDialog>
  );
}
