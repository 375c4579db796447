import { X } from "lucide-react";
import { useState } from "react";
import { useRead } from "@/api/hooks";
import { KindIcon } from "@/catalog/Kind";
import { IconButton } from "@/components/Button";
import { Input, Labelled } from "@/components/Form";
import { ErrorNotice } from "@/components/Notice";
import { PickAssetDocument, type AssetRefFragment } from "@/generated/graphql";

interface Props {
  label: string;
  /** The id of the asset that may not be picked. */
  except: string;
  value: AssetRefFragment | null;
  onChange: (asset: AssetRefFragment | null) => void;
}

export function AssetPicker({ label, except, value, onChange }: Props) {
  const [query, setQuery] = useState("");
  const read = useRead(PickAssetDocument, { query }, { enabled: query !== "", keepPrevious: true });
  const found = query
    ? read.data?.search?.nodes.filter(({ asset }) => asset.id !== except)
    : undefined;

  if (value) {
    return (
      <div>
        <p className="mb-1 text-xs font-medium text-muted">{label}</p>
        <div className="flex items-center gap-2.5 rounded-md border border-line-strong px-2.5 py-1.5">
          <Choice asset={value} />
          <IconButton icon={X} label="Pick another" onClick={() => onChange(null)} />
        </div>
      </div>
    );
  }
  return (
    <div className="space-y-1">
      <Labelled label={label}>
        <Input
          placeholder="Search for an asset"
          value={query}
          onChange={(event) => setQuery(event.target.value)}
        />
      </Labelled>
      <ErrorNotice error={read.error} />
      {found?.length === 0 && <p className="text-muted">No other asset matches.</p>}
      {found?.map(({ asset }) => (
        <button
          key={asset.id}
          type="button"
          onClick={() => onChange(asset)}
          className="flex w-full items-center gap-2.5 rounded-md px-2.5 py-1 text-left hover:bg-hover"
        >
          <Choice asset={asset} />
        </button>
      ))}
    </div>
  );
}

function Choice({ asset }: { asset: AssetRefFragment }) {
  return (
    <>
      <KindIcon kind={asset.kind} />
      <span className="min-w-0 flex-1">
        <span className="block truncate font-medium">
          <bdi>{asset.name}</bdi>
        </span>
        <span className="block truncate text-xs text-faint">
          <bdi>{asset.namespace}</bdi>
        </span>
      </span>
    </>
  );
}
