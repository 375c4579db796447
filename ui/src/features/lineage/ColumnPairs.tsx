import { ArrowRight, Plus, X } from "lucide-react";
import { useId } from "react";
import { useRead } from "@/api/hooks";
import { Button, IconButton } from "@/components/Button";
import { Input } from "@/components/Form";
import { LineageAssetDetailsDocument } from "@/generated/graphql";

export interface ColumnPair {
  from: string;
  /** Empty for a column that bears on all rows, as a filter's does. */
  to: string;
}

interface Props {
  /** The ids of the edge's ends. */
  from: string;
  to: string;
  value: ColumnPair[];
  onChange: (pairs: ColumnPair[]) => void;
}

/** The columns of an edge. They are typed, since the catalog may not know an asset's fields. */
export function ColumnPairs({ from, to, value, onChange }: Props) {
  const fromList = useId();
  const toList = useId();
  return (
    <div className="space-y-2">
      <FieldChoices id={fromList} asset={from} />
      <FieldChoices id={toList} asset={to} />
      {value.map((pair, index) => (
        <div key={index} className="flex items-center gap-2">
          <Input
            required
            aria-label={`Source column ${index + 1}`}
            placeholder="Source column"
            list={fromList}
            value={pair.from}
            onChange={({ target }) => onChange(value.with(index, { ...pair, from: target.value }))}
          />
          <ArrowRight className="text-faint" />
          <Input
            aria-label={`Target column ${index + 1}`}
            placeholder="All rows"
            list={toList}
            value={pair.to}
            onChange={({ target }) => onChange(value.with(index, { ...pair, to: target.value }))}
          />
          <IconButton
            icon={X}
            label={`Remove column ${index + 1}`}
            onClick={() => onChange(value.toSpliced(index, 1))}
          />
        </div>
      ))}
      {value.length > 0 && (
        <p className="text-xs text-faint">Leave the target empty for a join's or a filter's key.</p>
      )}
      <Button size="sm" icon={Plus} onClick={() => onChange([...value, { from: "", to: "" }])}>
        Add a column
      </Button>
    </div>
  );
}

function FieldChoices({ id, asset }: { id: string; asset: string }) {
  const { data } = useRead(LineageAssetDetailsDocument, { id: asset, asOf: null });
  return (
    <datalist id={id}>
      {data?.asset?.fields.map(({ path }) => (
        <option key={path} value={path} />
      ))}
    </datalist>
  );
}
