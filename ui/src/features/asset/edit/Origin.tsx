import { Undo2 } from "lucide-react";
import { useWrite } from "@/api/hooks";
import { formatAttribute } from "@/catalog/attributes";
import { Button } from "@/components/Button";
import { ErrorNotice } from "@/components/Notice";
import { Time } from "@/components/Time";
import { EditAssetDocument } from "@/generated/graphql";
import { editRefusal, valuesOf, type Target } from "./target";

interface Props {
  target: Target;
  attribute: string;
}

/** Who gave a value, and when. */
export function Origin({ target, attribute }: Props) {
  const { shown } = valuesOf(target, attribute);
  if (!shown) return null;
  return (
    <p className="mt-1 text-xs wrap-anywhere text-faint">
      {shown.source ? "From" : "By"} <bdi>{shown.source ?? shown.setBy}</bdi> ·{" "}
      <Time value={shown.setAt} />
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
        refusal={editRefusal(asset)}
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
      <ErrorNotice error={write.error} className="w-full" />
    </div>
  );
}
