import { Plus, Tags } from "lucide-react";
import { useState } from "react";
import { useRoleRefusal } from "@/api/caller";
import { useRead } from "@/api/hooks";
import { Badge } from "@/components/Badge";
import { Button } from "@/components/Button";
import { ConfirmButton } from "@/components/ConfirmButton";
import { STACKED } from "@/components/stacked";
import { Await, Empty } from "@/components/States";
import { Cell, Row, Table } from "@/components/Table";
import { GovDeleteKeyDocument, GovKeysDocument, type GovKeyFragment } from "@/generated/graphql";
import { Intro } from "../Intro";
import { KeyDialog } from "./KeyDialog";
import { KeyHistory } from "./KeyHistory";
import { typeLabels } from "./typeLabels";

export function KeysPage() {
  const read = useRead(GovKeysDocument, {});
  const [editing, setEditing] = useState<GovKeyFragment | "new" | null>(null);
  const refusal = useRoleRefusal("STEWARD");
  return (
    <>
      <Intro
        actions={
          <Button variant="primary" icon={Plus} refusal={refusal} onClick={() => setEditing("new")}>
            Define a key
          </Button>
        }
      >
        Any key can be set on an asset. One that is defined here takes only values of its type.
      </Intro>
      <Await read={read}>
        {({ attributeDefinitions }) =>
          attributeDefinitions.length === 0 ? (
            <Empty icon={Tags} title="No key has been defined">
              Give a key such as <code>cost_center</code> a type, so that its values stay alike.
            </Empty>
          ) : (
            <Table
              label="Custom keys"
              className={STACKED}
              columns={[
                "Key",
                "Type",
                "Allowed values",
                "Description",
                <span className="sr-only">Actions</span>,
              ]}
            >
              {attributeDefinitions.map((definition) => (
                <Row key={definition.key}>
                  <Cell className="font-mono text-xs font-semibold">
                    <bdi>{definition.key}</bdi>
                  </Cell>
                  <Cell className="whitespace-nowrap">{typeLabels[definition.type]}</Cell>
                  <Cell>
                    <div className="flex max-w-sm flex-wrap gap-1">
                      {definition.allowedValues.map(String).map((value) => (
                        <Badge key={value}>{value}</Badge>
                      ))}
                      {definition.allowedValues.length === 0 && (
                        <span className="text-faint">Any</span>
                      )}
                    </div>
                  </Cell>
                  <Cell className="min-w-56 text-muted">
                    <bdi>{definition.description}</bdi>
                  </Cell>
                  <Cell className="space-x-2 text-right whitespace-nowrap">
                    <KeyHistory name={definition.key} />
                    <Button size="sm" refusal={refusal} onClick={() => setEditing(definition)}>
                      Edit
                    </Button>
                    <ConfirmButton
                      action="Delete"
                      question="Delete this definition?"
                      done="Deleted"
                      danger
                      refusal={refusal}
                      operation={GovDeleteKeyDocument}
                      variables={{
                        input: { key: definition.key, expectedRevision: definition.editRevision },
                      }}
                    >
                      <bdi>{definition.key}</bdi> will take any value again. The values that it has
                      stay.
                    </ConfirmButton>
                  </Cell>
                </Row>
              ))}
            </Table>
          )
        }
      </Await>
      {editing && (
        <KeyDialog
          opened={editing === "new" ? undefined : editing}
          defined={read}
          onClose={() => setEditing(null)}
        />
      )}
    </>
  );
}
