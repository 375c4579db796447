import { Route, X } from "lucide-react";
import { Button, IconButton } from "@/components/Button";
import { Checkbox } from "@/components/Form";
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
  const [{ valuesOnly }, update] = useView();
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
            onClick={() => update({ field: null, of: null, values: null })}
          />
        </>
      }
    >
      <div className="flex flex-wrap items-center justify-between gap-x-4 gap-y-1">
        <p className="min-w-0 flex-1 basis-64">
          <bdi className="font-mono text-xs font-semibold">{field}</bdi>{" "}
          {failure
            ? `cannot be traced: ${failure.message}`
            : path && <Summary graph={graph} path={path} />}
        </p>
        <Checkbox
          title="Leaves out where it is only the key of a join or a filter"
          checked={valuesOnly}
          onChange={({ target }) => update({ values: target.checked ? "only" : null })}
        >
          Values only
        </Checkbox>
      </div>
    </Notice>
  );
}

function Summary({ graph, path }: { graph: Graph<Asset>; path: ColumnPath }) {
  const [{ valuesOnly }] = useView();
  const { start, field, fields, uncertain, truncated } = path;
  const columns = [...fields.values()].flat().length - 1;
  const unseen = [...fields.keys(), ...uncertain].filter((id) => !graph.vertices.has(id)).length;
  const whole = { field, depth: "all", values: valuesOnly ? "only" : null };
  return (
    <>
      {columns === 0
        ? "has no known link to another column. "
        : `is linked to ${plural(columns, "other column")}. `}
      {uncertain.size > 0 &&
        `It may also reach ${plural(uncertain.size, "asset")} through lineage that is not complete. `}
      {truncated && "The path is cut at the server's limit. "}
      <Link className="mr-2 link" to={assetPath(start, "impact", { field })}>
        See its impact
      </Link>{" "}
      {unseen > 0 && (
        <Link className="link" to={assetPath(start, "lineage", whole)}>
          Show {formatCount(unseen)} more outside this view
        </Link>
      )}
    </>
  );
}
