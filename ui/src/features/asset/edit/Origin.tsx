import { Undo2 } from "lucide-react";
import { useWrite } from "@/api/hooks";
import { formatAttribute } from "@/catalog/attributes";
import { Button } from "@/components/Button";
import { Time } from "@/components/Time";
import { WriteError } from "@/components/WriteError";
import { EditAssetDocument, type AssetAttributeFragment } from "@/generated/graphql";
import { editRefusal, valuesOf, type Target } from "./target";

interface Props {
  target: Target;
  attribute: string;
}

const NOTE = "mt-1 text-xs wrap-anywhere text-faint";

/** Who gave a value, and when. A source's list that a person has adjusted names both. */
export function Origin({ target, attribute }: Props) {
  const { shown, hidden } = valuesOf(target, attribute);
  if (!shown) return null;
  if (!hidden || !shown.added || !shown.removed) return <Giver value={shown} />;
  const adjustments = [
    shown.added.length > 0 && `added ${formatAttribute(attribute, shown.added)}`,
    shown.removed.length > 0 && `removed ${formatAttribute(attribute, shown.removed)}`,
  ];
  return (
    <>
      <Giver value={hidden} />
      <p className={NOTE}>
        People <bdi>{adjustments.filter(Boolean).join(" and ")}</bdi> · last edit by{" "}
        <bdi>{shown.setBy}</bdi>, <Time value={shown.setAt} />
      </p>
    </>
  );
}

function Giver({ value: { source, setBy, setAt } }: { value: AssetAttributeFragment }) {
  return (
    <p className={NOTE}>
      {source ? "From" : "By"} <bdi>{source ?? setBy}</bdi> · <Time value={setAt} />
    </p>
  );
}

/** What a source says beneath a person's value, and the one step back to it. */
export function SourceValue({ target, attribute }: Props) {
  const { asset, field } = target;
  const { hidden } = valuesOf(target, attribute);
  const write = useWrite(EditAssetDocument);
  if (!hidden) return null;
  return (
    <div className="mt-3 flex flex-wrap items-center justify-between gap-x-3 gap-y-1 rounded-lg border bg-subtle py-1.5 pr-1.5 pl-3 text-xs">
      <p className="min-w-0 wrap-anywhere">
        <span className="text-faint">
          <bdi>{hidden.source}</bdi> says:{" "}
        </span>
        <bdi>{formatAttribute(attribute, hidden.value)}</bdi>
      </p>
      <Button
        size="sm"
        variant="ghost"
        icon={Undo2}
        refusal={editRefusal(asset, attribute)}
        busy={write.isPending}
        onClick={() =>
          write.mutate({
            input: {
              id: asset.id,
              field,
              clear: [attribute],
              expectedRevision: asset.editRevision,
            },
          })
        }
      >
        Use this instead
      </Button>
      <WriteError error={write.error} className="w-full" />
    </div>
  );
}
