import { X } from "lucide-react";
import { Button } from "@/components/Button";
import { useAddress } from "@/lib/address";
import { paramLabels, valueLabel } from "./facetLabels";
import { listParams, noFilters, toggled } from "./filter";

export function ActiveFilters() {
  const [params, update] = useAddress();
  const chips = listParams.flatMap((param) =>
    params.getAll(param).map((value) => ({
      label: `${paramLabels[param]}: ${valueLabel(param, value)}`,
      lift: () => update({ [param]: toggled(params.getAll(param), [value]) }),
    })),
  );
  if (params.has("unowned"))
    chips.push({ label: "Without an owner", lift: () => update({ unowned: null }) });
  if (params.has("removed"))
    chips.push({ label: "Removed included", lift: () => update({ removed: null }) });
  if (chips.length === 0) return null;

  return (
    <div className="flex flex-wrap items-center gap-1.5">
      {chips.map(({ label, lift }) => (
        <button
          key={label}
          type="button"
          aria-label={`Remove the filter ${label}`}
          onClick={lift}
          className="flex h-7 max-w-full items-center gap-1.5 rounded-md bg-accent-soft px-2 text-xs font-medium text-accent"
        >
          <bdi className="truncate">{label}</bdi>
          <X className="size-3" />
        </button>
      ))}
      <Button variant="ghost" size="sm" onClick={() => update(noFilters)}>
        Clear all
      </Button>
    </div>
  );
}
