import type { Pages } from "@/api/hooks";
import { AuditChange } from "@/catalog/AuditChange";
import { Await, LoadMore } from "@/components/States";
import { Time } from "@/components/Time";
import type { AttributeType, GovVocabularyLogFragment } from "@/generated/graphql";
import { typeLabels } from "../keys/typeLabels";

type Entry = GovVocabularyLogFragment["nodes"][number];

const PARTS = {
  name: "Name",
  definition: "Definition",
  synonyms: "Synonyms",
  type: "Type",
  allowedValues: "Allowed values",
  description: "Description",
};

/** One part of a term or of a key's definition, or null if it is empty. */
function partOf(definition: unknown, part: string) {
  const value = (definition as Record<string, unknown> | null)?.[part] ?? null;
  if (value === "" || (Array.isArray(value) && value.length === 0)) return null;
  return part === "type" && value ? typeLabels[value as AttributeType] : value;
}

function changedParts({ before, after }: Entry) {
  const parts = Object.entries(PARTS).map(([part, label]) => ({
    key: label,
    before: partOf(before, part),
    after: partOf(after, part),
  }));
  return parts.filter((part) => JSON.stringify(part.before) !== JSON.stringify(part.after));
}

function verb({ before, after }: Entry) {
  if (after === null) return "deleted";
  return before === null ? "defined" : "edited";
}

/** Changes to terms or keys, each with the parts that it touched. */
export function VocabularyLog({ pages }: { pages: Pages<unknown, Entry> }) {
  return (
    <Await read={pages}>
      {() => (
        <>
          {pages.nodes.length === 0 && <p className="text-faint">No change to show.</p>}
          <ol aria-label="History" className="space-y-3">
            {pages.nodes.map((entry) => (
              <li key={entry.revision}>
                <p className="wrap-anywhere text-muted">
                  <bdi className="font-medium text-ink">{entry.actor}</bdi> {verb(entry)}{" "}
                  <bdi className="text-ink">{entry.name}</bdi>{" "}
                  <span className="text-xs text-faint max-sm:block sm:ml-1">
                    <Time value={entry.at} exact />
                  </span>
                </p>
                <div className="mt-1 border-l-2 pl-2.5">
                  {changedParts(entry).map((part) => (
                    <AuditChange key={part.key} entry={part} />
                  ))}
                </div>
              </li>
            ))}
          </ol>
          <LoadMore pages={pages} />
        </>
      )}
    </Await>
  );
}
