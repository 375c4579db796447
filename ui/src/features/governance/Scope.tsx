import { ownerName } from "@/catalog/Owners";
import { useValuesInUse } from "@/catalog/useValuesInUse";
import { Select } from "@/components/Form";
import type { AssetFilter } from "@/generated/graphql";
import { useAddress } from "@/lib/address";

/** The part of the catalog that a page is narrowed to. */
export function useScope() {
  const [params] = useAddress();
  return {
    namespaces: params.getAll("namespace"),
    owners: params.getAll("owner"),
  } satisfies AssetFilter;
}

export function ScopeSelects() {
  return (
    <>
      <ScopeSelect param="namespace" label="Namespace" values={useValuesInUse("namespaces")} />
      <ScopeSelect param="owner" label="Owner" values={useValuesInUse("owners")} />
    </>
  );
}

function ScopeSelect({ param, label, values }: { param: string; label: string; values: string[] }) {
  const [params, update] = useAddress();
  const choices = [...new Set([...params.getAll(param), ...values])].sort();
  return (
    <Select
      aria-label={label}
      className="w-40"
      value={params.get(param) ?? ""}
      onChange={({ target }) => update({ [param]: target.value })}
    >
      <option value="">All {param}s</option>
      {choices.map((value) => (
        <option key={value} value={value}>
          {ownerName(value)}
        </option>
      ))}
    </Select>
  );
}
