import { ConfirmButton } from "@/components/ConfirmButton";
import { GovClearLevelDocument } from "@/generated/graphql";

interface Props {
  asset: { id: string; editRevision: number; canGovern: boolean };
  field: string;
}

/** A field that has gone is on no page, so its level can be cleared only from its violation. */
export function SettleGoneField({ asset, field }: Props) {
  return (
    <ConfirmButton
      action="Clear its level"
      question={`Clear the level of ${field}?`}
      done={`Cleared the level of ${field}`}
      danger
      refusal={
        asset.canGovern ? undefined : "This is for stewards and the asset's confirmed owners."
      }
      operation={GovClearLevelDocument}
      variables={{
        input: {
          id: asset.id,
          field,
          clear: ["sensitivity"],
          reason: "The field has gone.",
          expectedRevision: asset.editRevision,
        },
      }}
    >
      Copies downstream lose the level that they have from it. If the field was renamed, declare a
      level on the new one first. If a copy still holds the data, declare one there.
    </ConfirmButton>
  );
}
