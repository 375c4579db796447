import { useRead } from "@/api/hooks";
import { CodeBlock } from "@/components/CodeBlock";
import { PageBody, Section } from "@/components/Page";
import { Await } from "@/components/States";
import {
  AssetContextDocument,
  type AssetContextFragment,
  type AssetPageFragment,
} from "@/generated/graphql";
import { Description } from "../edit/Description";
import { Details } from "./Details";
import { FieldsPreview } from "./FieldsPreview";
import { Neighbours } from "./Neighbours";
import { Warnings } from "./Warnings";

export function OverviewTab({ asset }: { asset: AssetPageFragment }) {
  const context = useRead(AssetContextDocument, { id: asset.id, asOf: asset.asOf });
  const target = { asset, attributes: asset.attributes };
  return (
    <PageBody className="grid max-w-[90rem] items-start gap-x-10 gap-y-7 lg:grid-cols-[minmax(0,1fr)_23rem]">
      <div className="min-w-0 space-y-7">
        <Warnings asset={asset} context={context.data?.asset} />
        <Description target={target} text={asset.description} className="max-w-[75ch] text-base" />
        <FieldsPreview asset={asset} />
        <Await read={context}>
          {({ asset: around }) =>
            around && (
              <>
                <div className="grid gap-x-5 gap-y-7 xl:grid-cols-2">
                  <Neighbours id={asset.id} direction="upstream" walk={around.upstream} />
                  <Neighbours id={asset.id} direction="downstream" walk={around.downstream} />
                </div>
                <Sql context={around} />
              </>
            )
          }
        </Await>
      </div>
      <Details asset={asset} target={target} />
    </PageBody>
  );
}

/** The SQL of a job's last run, or of the last run of a job that makes the asset. */
function Sql({ context }: { context: AssetContextFragment }) {
  const candidates = [context, ...(context.makers?.nodes.map(({ asset }) => asset) ?? [])];
  const sql = candidates.map(({ runs }) => runs?.nodes[0]?.sql).find(Boolean);
  return (
    sql && (
      <Section title="SQL of the last run">
        <CodeBlock label="the SQL">{sql}</CodeBlock>
      </Section>
    )
  );
}
