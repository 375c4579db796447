import { useState } from "react";
import { isEditConflict } from "@/api/errors";
import { useWrite } from "@/api/hooks";
import { useExpectedRevision } from "@/api/useExpectedRevision";
import { attributeLabel, formatAttribute } from "@/catalog/attributes";
import { Button } from "@/components/Button";
import { ReasonInput } from "@/components/FormDialog";
import { toast } from "@/components/Toast";
import { WriteError } from "@/components/WriteError";
import { EditAssetDocument } from "@/generated/graphql";
import type { Property } from "./properties";
import { valuesOf, type Target } from "./target";

interface Props<Value> {
  target: Target;
  property: Property<Value>;
  onClose: () => void;
}

export function EditForm<Value>({ target, property, onClose }: Props<Value>) {
  const { asset, field } = target;
  const { key, blank, Input, hint, toEdit } = property;
  const { shown } = valuesOf(target, key);
  const [before] = useState((shown?.value ?? blank) as Value);
  const [value, setValue] = useState(before);
  const [reason, setReason] = useState("");
  const write = useWrite(EditAssetDocument);
  const expected = useExpectedRevision(asset.editRevision, write.error);

  function save() {
    const expectedRevision = expected();
    const edit = toEdit(value, before) ?? { clear: [key] };
    write.mutate(
      { input: { id: asset.id, field, reason: reason || null, expectedRevision, ...edit } },
      {
        onSuccess() {
          toast("Saved");
          onClose();
        },
      },
    );
  }

  return (
    <form
      className="space-y-3"
      onSubmit={(event) => {
        event.preventDefault();
        save();
      }}
    >
      <div>
        <Input label={attributeLabel(key)} value={value} onChange={setValue} />
        {hint && <p className="mt-1.5 text-xs text-faint">{hint}</p>}
      </div>
      <ReasonInput value={reason} onChange={setReason} />
      <WriteError
        error={write.error}
        saved={
          <>
            {formatAttribute(key, shown?.value)}
            {shown && (
              <p className="text-xs text-muted">
                By <bdi>{shown.source ?? shown.setBy}</bdi>
              </p>
            )}
          </>
        }
      />
      <div className="flex justify-end gap-2">
        <Button onClick={onClose}>Cancel</Button>
        <Button type="submit" variant="primary" busy={write.isPending}>
          {isEditConflict(write.error) ? "Save mine instead" : "Save"}
        </Button>
      </div>
    </form>
  );
}
