import { Waypoints } from "lucide-react";
import { Button } from "@/components/Button";
import { Notice } from "@/components/Notice";
import { Await, Empty } from "@/components/States";
import { formatCount } from "@/lib/format";
import { GraphView } from "./GraphView";
import { PathBar } from "./PathBar";
import { WalkTable } from "./table/WalkTable";
import { Toolbar } from "./Toolbar";
import { useColumnPath } from "./useColumnPath";
import { useGraph } from "./useGraph";
import { useView } from "./useView";

export function LineageTab({ assetId }: { assetId: string }) {
  const [view] = useView();
  const read = useGraph(assetId, view);
  const column = useColumnPath(assetId, view);
  const { path } = column;
  return (
    <div className="flex min-h-[36rem] flex-1 flex-col md:min-h-[28rem]" aria-busy={read.outdated}>
      <Toolbar assetId={assetId} graph={read.data?.graph} path={path} />
      <Await read={read}>
        {({ graph, cut, scope }) =>
          !graph?.links.length ? (
            <NoLineage />
          ) : (
            <>
              {cut && <CutNotice />}
              {view.field && <PathBar graph={graph} field={view.field} {...column} />}
              {view.form === "table" ? (
                <WalkTable graph={graph} path={path} />
              ) : (
                <GraphView graph={graph} scope={scope} path={path} />
              )}
            </>
          )
        }
      </Await>
    </div>
  );
}

function NoLineage() {
  const [{ direction }] = useView();
  return (
    <Empty
      icon={Waypoints}
      title={direction === "both" ? "No lineage is known" : `Nothing is known ${direction}`}
    >
      That does not prove that there is none. Lineage comes from OpenLineage events, dbt projects
      and the definitions of crawled views.
    </Empty>
  );
}

function CutNotice() {
  const [{ limit }, update] = useView();
  const more = limit * 5;
  return (
    <Notice
      tone="warn"
      role="status"
      className="items-center rounded-none border-b px-4 py-1.5 md:px-8"
      action={
        <Button size="sm" onClick={() => update({ limit: String(more) })}>
          Load up to {formatCount(more)}
        </Button>
      }
    >
      This walk is cut: it has only the nearest {formatCount(limit)} each way.
    </Notice>
  );
}
