import { useRoleRefusal } from "@/api/caller";
import { usePages } from "@/api/hooks";
import { AssetLink } from "@/catalog/AssetLink";
import { Button } from "@/components/Button";
import { ConfirmButton } from "@/components/ConfirmButton";
import { Markdown } from "@/components/Markdown";
import { Card } from "@/components/Page";
import { Await, Empty, LoadMore } from "@/components/States";
import {
  GovDeleteTermDocument,
  GovTermDocument,
  GovTermLogDocument,
  type GovTermFragment,
} from "@/generated/graphql";
import { useAddress } from "@/lib/address";
import { plural } from "@/lib/format";
import { VocabularyLog } from "../audit/VocabularyLog";

export function TermDetails({
  name,
  onEdit,
}: {
  name: string;
  onEdit: (term: GovTermFragment) => void;
}) {
  const [, update] = useAddress();
  const pages = usePages(GovTermDocument, { name }, (data) => data.term?.links);
  const log = usePages(GovTermLogDocument, { name }, (data) => data.term?.auditLog);
  const refusal = useRoleRefusal("STEWARD");
  return (
    <Card>
      <Await read={pages}>
        {({ term }) =>
          !term ? (
            <Empty title="There is no such term">It may have been renamed or deleted.</Empty>
          ) : (
            <article className="divide-y *:p-5">
              <div className="space-y-2">
                <div className="flex items-start gap-2">
                  <h2 className="flex-1 text-lg font-semibold tracking-tight wrap-anywhere">
                    <bdi>{term.name}</bdi>
                  </h2>
                  <Button size="sm" refusal={refusal} onClick={() => onEdit(term)}>
                    Edit
                  </Button>
                  <ConfirmButton
                    action="Delete"
                    question="Delete this term?"
                    done="Deleted"
                    danger
                    refusal={refusal}
                    operation={GovDeleteTermDocument}
                    variables={{ input: { id: term.id, expectedRevision: term.editRevision } }}
                    onDone={() => update({ term: null })}
                  >
                    <bdi>{term.name}</bdi> goes from the glossary, with its{" "}
                    {plural(term.links.totalCount, "link")}.
                  </ConfirmButton>
                </div>
                {term.definition ? (
                  <Markdown className="max-w-2xl">{term.definition}</Markdown>
                ) : (
                  <p className="text-faint">No definition yet.</p>
                )}
                {term.synonyms.length > 0 && (
                  <p className="wrap-anywhere text-muted">
                    Also called <bdi>{term.synonyms.join(", ")}</bdi>
                  </p>
                )}
              </div>
              <div>
                <h3 className="mb-2 text-xs font-medium text-muted">Applies to</h3>
                {pages.nodes.length === 0 && (
                  <p className="text-faint">Nothing yet. Link it from an asset or a field.</p>
                )}
                <ul className="space-y-1.5">
                  {pages.nodes.map(({ asset, field }) => (
                    <li key={`${asset.id} ${field}`}>
                      <AssetLink asset={asset} field={field} />
                    </li>
                  ))}
                </ul>
                <LoadMore pages={pages} />
              </div>
              <div>
                <h3 className="mb-2 text-xs font-medium text-muted">History</h3>
                <VocabularyLog pages={log} />
              </div>
            </article>
          )
        }
      </Await>
    </Card>
  );
}
