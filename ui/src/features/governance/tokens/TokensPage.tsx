import { KeyRound, Plus } from "lucide-react";
import { useState } from "react";
import { READ_ONLY, useCaller, useIsReadOnly, useRoleRefusal } from "@/api/caller";
import { useRead } from "@/api/hooks";
import { Badge } from "@/components/Badge";
import { Button } from "@/components/Button";
import { ConfirmButton } from "@/components/ConfirmButton";
import { Await, Empty } from "@/components/States";
import { Cell, Row, Table } from "@/components/Table";
import { Time } from "@/components/Time";
import { GovRevokeTokenDocument, GovTokensDocument } from "@/generated/graphql";
import { sentenceCase } from "@/lib/format";
import { Intro } from "../Intro";
import { TokenDialog } from "./TokenDialog";

const COLUMNS = [
  "Stands for",
  "Id",
  "Roles",
  "Teams",
  "Last used",
  "Expires",
  <span className="sr-only">Action</span>,
];

export function TokensPage() {
  const read = useRead(GovTokensDocument, {});
  const [creating, setCreating] = useState(false);
  const notAdmin = useRoleRefusal("ADMIN");
  const isOpen = useCaller()?.authenticated === false;
  const refusal = notAdmin ?? (isOpen ? "This server runs without authentication." : undefined);
  const isReadOnly = useIsReadOnly();
  if (isReadOnly) {
    return (
      <Empty icon={KeyRound} title="No token is taken here">
        {READ_ONLY}
      </Empty>
    );
  }
  return (
    <>
      <Intro
        actions={
          <Button variant="primary" icon={Plus} refusal={refusal} onClick={() => setCreating(true)}>
            New token
          </Button>
        }
      >
        {notAdmin ? "Your own tokens" : "The tokens"} for scripts, crawlers and CI that have not
        expired.
      </Intro>
      <Await read={read}>
        {({ tokens }) =>
          tokens.length === 0 ? (
            <Empty icon={KeyRound} title="There are no tokens">
              One from <code>cadastre token</code> is listed from its first use.
            </Empty>
          ) : (
            <Table label="API tokens" columns={COLUMNS} className="whitespace-nowrap">
              {tokens.map((token) => (
                <Row key={token.id} className="h-11">
                  <Cell className="font-medium">
                    <bdi>{token.subject}</bdi>
                  </Cell>
                  <Cell title={token.id} className="font-mono text-xs text-muted">
                    …{token.id.slice(-8)}
                  </Cell>
                  <Cell>{token.roles.map(sentenceCase).join(", ")}</Cell>
                  <Cell className="text-muted">
                    <bdi>{token.groups.join(", ") || "None"}</bdi>
                  </Cell>
                  <Cell className="text-muted">
                    {token.lastUsedAt ? <Time value={token.lastUsedAt} /> : "Never"}
                  </Cell>
                  <Cell className="text-muted">
                    <Time value={token.expiresAt} />
                  </Cell>
                  <Cell className="py-0 text-right">
                    {token.revokedAt ? (
                      <Badge>Revoked by {token.revokedBy}</Badge>
                    ) : (
                      <ConfirmButton
                        action="Revoke"
                        question="Revoke this token?"
                        done="Revoked"
                        danger
                        operation={GovRevokeTokenDocument}
                        variables={{ id: token.id }}
                      >
                        Whatever uses it to act as <bdi>{token.subject}</bdi> is refused from now
                        on.
                      </ConfirmButton>
                    )}
                  </Cell>
                </Row>
              ))}
            </Table>
          )
        }
      </Await>
      {creating && <TokenDialog onClose={() => setCreating(false)} />}
    </>
  );
}
