import { useState } from "react";
import { hasCode } from "@/api/errors";
import { useWrite } from "@/api/hooks";
import { attributeLabel, formatAttribute } from "@/catalog/attributes";
import { Button } from "@/components/Button";
import { ReasonInput } from "@/components/FormDialog";
import { ErrorNotice, Notice } from "@/components/Notice";
import { toast } from "@/components/Toast";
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
  const [value, setValue] = useState((shown?.value ?? blank) as Value);
  const [reason, setReason] = useState("");
  // The page may refresh under an open form. Saving is held against what the user began from.
  const [baseRevision, setBaseRevision] = useState(asset.editRevision);
  const write = useWrite(EditAssetDocument);
  const conflict = hasCode(write.error, "CONFLICT");

  function save() {
    const expectedRevision = conflict ? asset.editRevision : baseRevision;
    setBaseRevision(expectedRevision);
    const edit = toEdit(value) ?? { clear: [key] };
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
      {conflict ? (
        <Notice tone="warn" role="alert" title="This asset was edited while your form was open">
          <p>
            What you typed is kept. The saved value
            {shown && (
              <>
                , by <bdi>{shown.source ?? shown.setBy}</bdi>,
              </>
            )}{" "}
            is now:
          </p>
          <p dir="auto" className="mt-1.5 border-l-2 border-warn/40 pl-2 whitespace-pre-wrap">
            {formatAttribute(key, shown?.value)}
          </p>
        </Notice>
      ) : (
        <ErrorNotice error={write.error} />
      )}
      <div className="flex justify-end gap-2">
        <Button onClick={onClose}>Cancel</Button>
        <Button type="submit" variant="primary" busy={write.isPending}>
          {conflict ? "Save mine instead" : "Save"}
        </Button>
      </div>
    </form>
  );
}
