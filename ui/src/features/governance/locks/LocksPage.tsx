import { Hourglass, Lock, LockOpen } from "lucide-react";
import { useCaller } from "@/api/caller";
import { useRead } from "@/api/hooks";
import { AssetLink } from "@/catalog/AssetLink";
import { Badge } from "@/components/Badge";
import { ConfirmButton } from "@/components/ConfirmButton";
import { Await, Empty } from "@/components/States";
import { Cell, Row, Table } from "@/components/Table";
import { Time } from "@/components/Time";
import {
  GovLocksDocument,
  GovReleaseLockDocument,
  type GovLockFragment,
} from "@/generated/graphql";
import { sentenceCase } from "@/lib/format";
import { Intro } from "../Intro";

const COLUMNS = [
  "Asset",
  "State",
  "Holder",
  "Mode",
  "Asked",
  "Lease ends",
  "Fencing token",
  <span className="sr-only">Action</span>,
];

function queuesOf(locks: GovLockFragment[]) {
  const queues = new Map<string, GovLockFragment[]>();
  for (const lock of locks) queues.set(lock.asset.id, [...(queues.get(lock.asset.id) ?? []), lock]);
  return [...queues.values()];
}

export function LocksPage() {
  const read = useRead(GovLocksDocument, {}, { refetchInterval: 3000 });
  return (
    <>
      <Intro>Who holds a DDL lock on each asset, and who waits for one, first come first.</Intro>
      <Await read={read}>
        {({ locks }) =>
          locks.length === 0 ? (
            <Empty icon={LockOpen} title="No lock is held">
              A migration takes one with <code>cadastre lock NAME -- COMMAND</code>.
            </Empty>
          ) : (
            <Table label="Lock queues" columns={COLUMNS} className="whitespace-nowrap">
              {queuesOf(locks).flatMap((queue) =>
                queue.map((lock, place) => <Request key={lock.id} lock={lock} place={place} />),
              )}
            </Table>
          )
        }
      </Await>
    </>
  );
}

function Request({ lock, place }: { lock: GovLockFragment; place: number }) {
  const caller = useCaller();
  const isHolder = caller?.authenticated && caller.name === lock.holder;
  const mayRelease = isHolder || caller?.roles.includes("ADMIN");
  const held = lock.state === "GRANTED";
  return (
    <Row className={place > 0 ? "border-t-0" : undefined}>
      <Cell className="max-w-80">
        {place === 0 ? (
          <AssetLink asset={lock.asset} />
        ) : (
          <bdi className="sr-only">{lock.asset.name}</bdi>
        )}
      </Cell>
      <Cell>
        {held ? (
          <Badge tone="accent" icon={Lock}>
            Held
          </Badge>
        ) : (
          <Badge icon={Hourglass}>Waiting behind {place}</Badge>
        )}
      </Cell>
      <Cell>
        <bdi>{lock.holder}</bdi>
      </Cell>
      <Cell>{sentenceCase(lock.mode)}</Cell>
      <Cell className="text-muted">
        <Time value={lock.requestedAt} />
      </Cell>
      <Cell className="text-muted">{lock.expiresAt && <Time value={lock.expiresAt} />}</Cell>
      <Cell className="text-muted tabular-nums">{lock.fencingToken}</Cell>
      <Cell className="text-right">
        <ConfirmButton
          action="Release"
          question="Release this lock?"
          done="Released"
          danger
          refusal={mayRelease ? undefined : "This is for its holder and admins."}
          operation={GovReleaseLockDocument}
          variables={{ id: lock.id }}
        >
          <bdi>{lock.holder}</bdi>{" "}
          {held
            ? "may still be at work, and the next in the queue gets the lock at once."
            : "loses their place in the queue."}
        </ConfirmButton>
      </Cell>
    </Row>
  );
}
