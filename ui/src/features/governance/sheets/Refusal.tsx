import { Notice } from "@/components/Notice";
import { plural } from "@/lib/format";
import { remarksOf } from "./importFile";
import { Remarks } from "./Remarks";

/** Why a file cannot be imported, row by row. */
export function Refusal({ error }: { error: Error }) {
  const remarks = remarksOf(error);
  const conflicts = remarks.filter(({ isConflict }) => isConflict);
  const errors = remarks.filter(({ isConflict }) => !isConflict);
  const counts = [
    errors.length > 0 && plural(errors.length, "error"),
    conflicts.length > 0 && plural(conflicts.length, "conflict"),
  ];
  return (
    <>
      <Notice
        tone="bad"
        role="alert"
        title={`${counts.filter(Boolean).join(" and ")}, so nothing can be imported`}
      >
        {conflicts.length > 0 &&
          "A conflict is a cell that has changed both in the file and in the catalog since the export. "}
        Mend the file, and choose it again.
      </Notice>
      {errors.length > 0 && <Remarks label="Errors" remarks={errors} />}
      {conflicts.length > 0 && <Remarks label="Conflicts" remarks={conflicts} />}
    </>
  );
}
