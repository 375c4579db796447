import { useState, type ReactNode } from "react";
import { useWrite } from "@/api/hooks";
import { OwnersInput, SensitivityInput, TagsInput, TermsInput } from "@/catalog/ValueInputs";
import { DAY_UNITS, DurationInput, MINUTE_UNITS } from "@/components/DurationInput";
import { FormDialog, ReasonInput } from "@/components/FormDialog";
import { toast } from "@/components/Toast";
import { EditAssetsDocument, type UpdateAssetsInput } from "@/generated/graphql";
import { plural } from "@/lib/format";

interface Props {
  target: Pick<UpdateAssetsInput, "ids" | "filter">;
  count: number;
  onClose: () => void;
}

const LISTS = [
  { key: "addOwners", label: "Add owners", Input: OwnersInput },
  { key: "removeOwners", label: "Remove owners", Input: OwnersInput },
  { key: "addTags", label: "Add tags", Input: TagsInput },
  { key: "removeTags", label: "Remove tags", Input: TagsInput },
  { key: "addTerms", label: "Add terms", Input: TermsInput },
  { key: "removeTerms", label: "Remove terms", Input: TermsInput },
] as const;

export function BulkEditDialog({ target, count, onClose }: Props) {
  const write = useWrite(EditAssetsDocument);
  const [edit, setEdit] = useState<UpdateAssetsInput>({});
  const change = (part: UpdateAssetsInput) => setEdit({ ...edit, ...part });

  function save() {
    // Not `onSuccess`: an edit that takes every hit out of the filter unmounts this dialog first.
    write.mutateAsync({ input: { ...target, ...edit } }).then(
      ({ updateAssets }) => {
        toast(`Changed ${plural(updateAssets.changedCount, "asset")}`);
        onClose();
      },
      () => undefined,
    );
  }

  return (
    <FormDialog
      title={`Edit ${plural(count, "asset")}`}
      description="All of them change, or none. What you leave empty stays as it is."
      action="Apply"
      write={write}
      onSubmit={save}
      onClose={onClose}
    >
      <div className="grid gap-3 sm:grid-cols-2">
        {LISTS.map(({ key, label, Input }) => (
          <Captioned key={key} caption={label}>
            <Input
              label={label}
              value={edit[key] ?? []}
              onChange={(items) => change({ [key]: items.length > 0 ? items : null })}
            />
          </Captioned>
        ))}
        <Captioned caption="SLA">
          <DurationInput
            label="SLA"
            units={MINUTE_UNITS}
            value={null}
            onChange={(slaFreshnessMinutes) => change({ slaFreshnessMinutes })}
          />
        </Captioned>
        <Captioned caption="Retention">
          <DurationInput
            label="Retention"
            units={DAY_UNITS}
            value={null}
            onChange={(retentionDays) => change({ retentionDays })}
          />
        </Captioned>
        <Captioned caption="Sensitivity">
          <SensitivityInput
            label="Sensitivity"
            none="Leave as it is"
            value={edit.sensitivity ?? ""}
            onChange={(level) => change({ sensitivity: level || null })}
          />
        </Captioned>
        <ReasonInput
          value={edit.reason ?? ""}
          onChange={(reason) => change({ reason: reason || null })}
        />
      </div>
    </FormDialog>
  );
}

/** A visible caption for controls that carry their own labels. */
function Captioned({ caption, children }: { caption: string; children: ReactNode }) {
  return (
    <div className="min-w-0">
      <p aria-hidden className="mb-1 text-xs font-medium text-muted">
        {caption}
      </p>
      {children}
    </div>
  );
}
