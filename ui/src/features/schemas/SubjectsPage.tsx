import { Braces, GitPullRequestArrow } from "lucide-react";
import { usePages } from "@/api/hooks";
import { AssetLink } from "@/catalog/AssetLink";
import { splitNamespace } from "@/catalog/names";
import { Owners } from "@/catalog/Owners";
import { DEFAULT_REGISTRY, schemaTypes } from "@/catalog/schema/vocabulary";
import { Badge } from "@/components/Badge";
import { ButtonLink } from "@/components/Button";
import { PageBody, PageHeader } from "@/components/Page";
import { SearchInput } from "@/components/SearchInput";
import { Await, Empty, LoadMore } from "@/components/States";
import { Cell, Row, Table } from "@/components/Table";
import { Time } from "@/components/Time";
import {
  SubjectListDocument,
  type SubjectListQuery,
  type SubjectRowFragment,
} from "@/generated/graphql";
import { useAddress } from "@/lib/address";
import { plural, sentenceCase } from "@/lib/format";

const subjectsOf = ({ assets, search }: SubjectListQuery) =>
  search ? { ...search, nodes: search.nodes.map((hit) => hit.asset) } : assets;

export function SubjectsPage() {
  const [params, update] = useAddress();
  const query = params.get("q") ?? "";
  const pages = usePages(SubjectListDocument, { query, searching: query !== "" }, subjectsOf, {
    keepPrevious: true,
  });
  const total = pages.data && subjectsOf(pages.data)?.totalCount;
  return (
    <>
      <PageHeader
        title="Schemas"
        description="The subjects of the schema registry, each a line of versions."
        actions={
          <ButtonLink to="/review" icon={GitPullRequestArrow}>
            Review a change
          </ButtonLink>
        }
      />
      <PageBody className="space-y-3">
        <div className="flex items-center justify-between gap-3">
          <SearchInput
            aria-label="Filter subjects"
            placeholder="Filter by name, field or owner"
            className="w-72"
            value={query}
            onChange={(q) => update({ q }, { replace: true })}
          />
          {total !== undefined && (
            <span role="status" className="whitespace-nowrap text-muted">
              {plural(total, "subject")}
            </span>
          )}
        </div>
        <Await read={pages}>
          {() =>
            pages.nodes.length > 0 ? (
              <Table
                label="Subjects"
                className="whitespace-nowrap"
                columns={["Subject", "Format", "Latest", "Compatibility", "Owners", "Changed"]}
              >
                {pages.nodes.map((asset) => (
                  <SubjectRow key={asset.id} asset={asset} />
                ))}
              </Table>
            ) : (
              <Empty
                icon={Braces}
                title={query ? "No subject matches" : "No schema has been registered"}
              >
                {!query &&
                  "Point a Kafka client at the registry's port, or paste a first schema into Review a change."}
              </Empty>
            )
          }
        </Await>
        <LoadMore pages={pages} />
      </PageBody>
    </>
  );
}

function SubjectRow({ asset }: { asset: SubjectRowFragment }) {
  const { schema } = asset;
  const registry = splitNamespace(asset.namespace).place;
  return (
    <Row>
      <Cell className="max-w-96 space-x-2">
        <AssetLink asset={asset} tab="schema" />
        {registry !== DEFAULT_REGISTRY && <Badge title="In a federated registry">{registry}</Badge>}
      </Cell>
      <Cell className="text-muted">{schema ? schemaTypes[schema.type].label : "Unavailable"}</Cell>
      <Cell className="space-x-2 tabular-nums">
        {schema && <span>v{schema.number}</span>}
        {schema?.compatibleWithPrevious === false && <Badge tone="bad">Incompatible</Badge>}
      </Cell>
      <Cell>
        {schema?.subject.compatibility && sentenceCase(schema.subject.compatibility)}
        {schema?.subject.enforcement === "ADVISORY" && (
          <span className="text-muted">, advisory</span>
        )}
      </Cell>
      <Cell>
        <Owners owners={asset.owners} />
      </Cell>
      <Cell className="text-muted">{schema?.createdAt && <Time value={schema.createdAt} />}</Cell>
    </Row>
  );
}
