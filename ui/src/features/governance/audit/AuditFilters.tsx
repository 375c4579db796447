import { attributeLabel } from "@/catalog/attributes";
import { Input, Labelled, Select } from "@/components/Form";
import { SearchInput } from "@/components/SearchInput";
import { useAddress } from "@/lib/address";

const KEYS = [
  "owner",
  "description",
  "sensitivity_class",
  "retention_days",
  "sla_freshness_minutes",
  "tags",
  "terms",
  "deprecation",
  "name",
  "removed",
];

/** What the log's filter calls the changes that are to no asset. */
export const VOCABULARY_KEYS = new Map([
  ["term", "The glossary"],
  ["key", "The definitions of keys"],
]);

/** Midnight in the reader's time zone, at the start of `day` or so many days after it. */
function midnight(day: string | null, daysLater = 0) {
  const date = new Date(`${day}T00:00`);
  date.setDate(date.getDate() + daysLater);
  return day && /^\d{4}-/.test(day) && !Number.isNaN(date.getTime()) ? date.toISOString() : null;
}

export function useAuditFilter() {
  const [params] = useAddress();
  return {
    actor: params.get("actor"),
    key: params.get("key"),
    origin: (["PERSON", "SOURCE"] as const).find((origin) => origin === params.get("origin")),
    since: midnight(params.get("from")),
    until: midnight(params.get("to"), 1),
  };
}

export function AuditFilters() {
  const [params, update] = useAddress();
  const set = (key: string, value: string) => update({ [key]: value }, { replace: true });
  const bound = (key: string) => ({
    value: params.get(key) ?? "",
    onChange: ({ target }: { target: { value: string } }) => set(key, target.value),
  });
  return (
    <>
      <Labelled label="Made by">
        <Select {...bound("origin")}>
          <option value="">People and sources</option>
          <option value="PERSON">People</option>
          <option value="SOURCE">Sources</option>
        </Select>
      </Labelled>
      <Labelled label="Change to">
        <Select {...bound("key")}>
          <option value="">Anything on an asset</option>
          {[...new Set([...KEYS, ...VOCABULARY_KEYS.keys(), ...params.getAll("key")])].map(
            (key) => (
              <option key={key} value={key}>
                {VOCABULARY_KEYS.get(key) ?? attributeLabel(key)}
              </option>
            ),
          )}
        </Select>
      </Labelled>
      <Labelled label="Actor">
        <SearchInput
          placeholder="Their whole name"
          value={params.get("actor") ?? ""}
          onChange={(actor) => set("actor", actor)}
        />
      </Labelled>
      {/* Uncontrolled: a date that is half typed has no value to put in the address. */}
      <Labelled label="First day">
        <Input
          type="date"
          defaultValue={params.get("from") ?? ""}
          onChange={bound("from").onChange}
        />
      </Labelled>
      <Labelled label="Last day">
        <Input type="date" defaultValue={params.get("to") ?? ""} onChange={bound("to").onChange} />
      </Labelled>
    </>
  );
}
