import type { ReactNode } from "react";
import { Checkbox } from "@/components/Form";
import { formatCount } from "@/lib/format";

export function FacetGroup({ title, children }: { title: string; children: ReactNode }) {
  return (
    <fieldset className="min-w-0">
      <legend className="px-2 pb-1 text-xs font-medium text-faint">{title}</legend>
      {children}
    </fieldset>
  );
}

interface Props {
  label: string;
  count?: number;
  checked: boolean;
  onToggle: () => void;
}

export function FacetOption({ label, count, checked, onToggle }: Props) {
  return (
    <Checkbox
      checked={checked}
      onChange={onToggle}
      className="h-7 min-w-0 flex-1 rounded-md px-2 hover:bg-hover"
    >
      <span className="flex-1 truncate" title={label}>
        <bdi>{label}</bdi>
      </span>{" "}
      {count !== undefined && (
        <span className="text-xs text-faint tabular-nums">{formatCount(count)}</span>
      )}
    </Checkbox>
  );
}
