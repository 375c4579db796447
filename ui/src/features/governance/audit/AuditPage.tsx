import { ScrollText } from "lucide-react";
import { usePages } from "@/api/hooks";
import { AssetLink } from "@/catalog/AssetLink";
import { AuditChange } from "@/catalog/AuditChange";
import { STACKED } from "@/components/stacked";
import { Await, Empty, LoadMore } from "@/components/States";
import { Cell, Row, Table } from "@/components/Table";
import { Time } from "@/components/Time";
import {
  GovAuditDocument,
  GovVocabularyAuditDocument,
  type AuditFilter,
} from "@/generated/graphql";
import { DownloadButton } from "../DownloadButton";
import { AuditFilters, useAuditFilter, VOCABULARY_KEYS } from "./AuditFilters";
import { VocabularyLog } from "./VocabularyLog";

export function AuditPage() {
  const { actor, key, origin, since, until } = useAuditFilter();
  const filter = { actors: actor ? [actor] : [], keys: key ? [key] : [], origin, since, until };
  const byPerson = origin && String(origin === "PERSON");
  return (
    <>
      <div className="flex flex-wrap items-end gap-2">
        <AuditFilters />
        <span className="flex-1" />
        <DownloadButton
          route="/api/v1/audit"
          params={{ actor, key, since, until, byPerson }}
          fileName="audit.csv"
        />
      </div>
      {key && VOCABULARY_KEYS.has(key) ? (
        <VocabularyChanges filter={filter} />
      ) : (
        <AssetChanges filter={filter} />
      )}
    </>
  );
}

function VocabularyChanges({ filter }: { filter: AuditFilter }) {
  const pages = usePages(
    GovVocabularyAuditDocument,
    { filter },
    (data) => data.vocabularyAuditLog,
    {
      keepPrevious: true,
    },
  );
  return <VocabularyLog pages={pages} />;
}

function AssetChanges({ filter }: { filter: AuditFilter }) {
  const pages = usePages(GovAuditDocument, { filter }, (data) => data.auditLog, {
    keepPrevious: true,
  });
  return (
    <>
      <Await read={pages}>
        {() =>
          pages.nodes.length === 0 ? (
            <Empty icon={ScrollText} title="No change matches" />
          ) : (
            <Table
              label="Audit log"
              className={STACKED}
              columns={["When", "Who", "Asset", "Change"]}
            >
              {pages.nodes.map((entry, index) => (
                <Row key={index} className="align-top">
                  <Cell className="w-0 text-muted tabular-nums">
                    <Time value={entry.at} exact />
                  </Cell>
                  <Cell className="max-w-52 truncate">
                    <bdi>{entry.actor}</bdi>
                    {entry.source && (
                      <p className="text-xs text-faint">
                        for <bdi>{entry.source}</bdi>
                      </p>
                    )}
                  </Cell>
                  <Cell className="max-w-72">
                    <AssetLink asset={entry.asset} tab="history" />
                  </Cell>
                  <Cell className="min-w-72">
                    <AuditChange entry={entry} />
                    {entry.reason && (
                      <p className="text-xs wrap-anywhere text-faint">
                        “<bdi>{entry.reason}</bdi>”
                      </p>
                    )}
                  </Cell>
                </Row>
              ))}
            </Table>
          )
        }
      </Await>
      <LoadMore pages={pages} />
    </>
  );
}
