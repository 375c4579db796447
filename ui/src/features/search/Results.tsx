import { BookOpen, Pencil } from "lucide-react";
import { useState } from "react";
import { useRoleRefusal } from "@/api/caller";
import { Badge } from "@/components/Badge";
import { Button } from "@/components/Button";
import { Checkbox } from "@/components/Form";
import { Link } from "@/components/Link";
import type { AssetFilter, SearchResultFragment } from "@/generated/graphql";
import { formatCount, plural } from "@/lib/format";
import { termPath } from "@/lib/paths";
import type { Selection } from "./BulkEditDialog";
import { toggled } from "./filter";
import { ResultRow } from "./ResultRow";

interface Props {
  hits: SearchResultFragment[];
  total: number;
  terms: { id: string; name: string }[];
  /** Given when the filter alone decides the hits, so that an edit can reach those not loaded. */
  wholeFilter?: AssetFilter;
  onEdit: (selection: Selection) => void;
}

export function Results({ hits, total, terms, wholeFilter, onEdit }: Props) {
  const [selection, setSelection] = useState<string[] | "all">([]);
  const loaded = hits.map(({ asset }) => asset.id);
  const ids = selection === "all" ? loaded : selection.filter((id) => loaded.includes(id));
  const count = selection === "all" ? total : ids.length;

  const stewardRefusal = useRoleRefusal("STEWARD");
  const selected = hits.filter(({ asset }) => ids.includes(asset.id));
  const foreign = selected.filter(({ asset }) => !asset.canEdit).length;
  const ownerRefusal =
    foreign > 0
      ? `Only stewards and owners may edit, and you do not own ${formatCount(foreign)} of these.`
      : undefined;

  function edit() {
    const target = selection === "all" ? { filter: wholeFilter } : { ids };
    onEdit({ target, count, canGovern: selected.every(({ asset }) => asset.canGovern) });
  }

  return (
    <>
      <div className="sticky top-0 z-10 flex min-h-10 flex-wrap items-center gap-x-3 gap-y-1 border-y bg-subtle px-4 py-1 md:px-6">
        <Checkbox
          aria-label="Select all shown"
          checked={ids.length === loaded.length}
          onChange={() => setSelection(toggled(ids, loaded))}
        />
        <p role="status" className="mr-auto font-medium text-muted">
          {count > 0 ? `${formatCount(count)} selected` : plural(total, "asset")}
        </p>
        {count === 0 &&
          terms.slice(0, 3).map(({ id, name }) => (
            <Link key={id} to={termPath(name)} title="In the glossary">
              <Badge tone="accent" icon={BookOpen}>
                {name}
              </Badge>
            </Link>
          ))}
        {wholeFilter && ids.length === loaded.length && count < total && (
          <Button
            size="sm"
            variant="ghost"
            refusal={stewardRefusal}
            onClick={() => setSelection("all")}
          >
            Select all {formatCount(total)}
          </Button>
        )}
        {count > 0 && (
          <Button size="sm" variant="primary" icon={Pencil} refusal={ownerRefusal} onClick={edit}>
            Edit {plural(count, "asset")}
          </Button>
        )}
      </div>
      <ul aria-label="Results">
        {hits.map((hit) => (
          <ResultRow
            key={hit.asset.id}
            hit={hit}
            selected={ids.includes(hit.asset.id)}
            onToggle={() => setSelection(toggled(ids, [hit.asset.id]))}
          />
        ))}
      </ul>
    </>
  );
}
