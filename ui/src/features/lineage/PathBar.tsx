import { Route, X } from "lucide-react";
import { Button, IconButton } from "@/components/Button";
import { Link } from "@/components/Link";
import { Notice } from "@/components/Notice";
import { formatCount, plural } from "@/lib/format";
import { assetPath } from "@/lib/paths";
import type { Graph } from "./graph/model";
import type { ColumnPath, useColumnPath } from "./useColumnPath";
import type { Asset } from "./useGraph";
import { useView } from "./useView";

type Props = { graph: Graph<Asset>; field: string } & ReturnType<typeof useColumnPath>;

/** Says which column is lit, and what the picture leaves out of its path. */
export function PathBar({ graph, field, path, failure, retry }: Props) {
  const [, update] = useView();
  return (
    <Notice
      tone={failure ? "bad" : "accent"}
      icon={Route}
      role="status"
      className="items-center rounded-none border-b px-4 py-1 md:px-8"
      action={
        <>
          {failure && (
            <Button size="sm" onClick={retry}>
              Try again
            </Button>
          )}
          <IconButton
            icon={X}
            label="Stop tracing"
            onClick={() => update({ field: null, of: null })}
          />
        </>
      }
    >
      <bdi className="font-mono text-xs font-semibold">{field}</bdi>{" "}
      {failure
        ? `cannot be traced: ${failure.message}`
        : path && <Summary graph={graph} path={path} />}
    </Notice>
  );
}

function Summary({ graph, path }: { graph: Graph<Asset>; path: ColumnPath }) {
  const { start, field, fields, uncertain } = path;
  const columns = [...fields.values()].flat().length - 1;
  const unseen = [...fields.keys(), ...uncertain].filter((id) => !graph.vertices.has(id)).length;
  return (
    <>
      {fields.size === 1
        ? "has no column lineage. "
        : `is linked to ${plural(columns, "other column")}. `}
      {uncertain.size > 0 &&
        `It may also reach ${plural(uncertain.size, "asset")} for which only table lineage is known. `}
      {unseen > 0 && (
        <Link className="link" to={assetPath(start, "lineage", { field, depth: "all" })}>
          Show {formatCount(unseen)} more outside this view
        </Link>
      )}
    </>
  );
}
