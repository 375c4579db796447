import { ArrowRightLeft } from "lucide-react";
import { useId, useState } from "react";
import { useCaller, useRoleRefusal } from "@/api/caller";
import { useRead, useWrite } from "@/api/hooks";
import { foldName, ownerKeysOf, ownerName } from "@/catalog/Owners";
import { useValuesInUse } from "@/catalog/useValuesInUse";
import { OwnersInput } from "@/catalog/ValueInputs";
import { Button } from "@/components/Button";
import { Input, Labelled } from "@/components/Form";
import { FormDialog, ReasonInput } from "@/components/FormDialog";
import { toast } from "@/components/Toast";
import { GovHandOverDocument, GovOwnedDocument } from "@/generated/graphql";
import { plural } from "@/lib/format";
import { useScope } from "./Scope";

export function HandOver() {
  const [open, setOpen] = useState(false);
  const refusal = useRoleRefusal("STEWARD");
  const caller = useCaller();
  return (
    <>
      {/* Anyone with a name may hand over what they or their team own. */}
      <Button
        icon={ArrowRightLeft}
        refusal={caller?.authenticated ? undefined : refusal}
        onClick={() => setOpen(true)}
      >
        Hand over ownership
      </Button>
      {open && <HandOverDialog onClose={() => setOpen(false)} />}
    </>
  );
}

function HandOverDialog({ onClose }: { onClose: () => void }) {
  const [from, setFrom] = useState(useScope().owners[0] ?? "");
  const [to, setTo] = useState<string[]>([]);
  const [reason, setReason] = useState("");
  const suggestions = useId();
  const owners = useValuesInUse("owners");
  const read = useRead(GovOwnedDocument, { owner: from }, { enabled: from !== "" });
  const owned = read.data?.assets.totalCount;
  const write = useWrite(GovHandOverDocument);

  const caller = useCaller();
  const notSteward = useRoleRefusal("STEWARD");
  // A team may also be written as a handle, like `@marketing`.
  const fromName = foldName(ownerName(from.trim()).replace(/^@/, ""));
  const isOwn = caller && ownerKeysOf(caller).map(ownerName).includes(fromName);
  const onlyOwn =
    notSteward &&
    "Without the steward role, you can hand over only what you or your teams own, once confirmed.";

  function obstacle() {
    if (from === "") return "Name who hands over.";
    if (to.length === 0) return "Name who takes over.";
    if (owned === undefined) return read.error?.message ?? "Their assets are being counted.";
    return undefined;
  }

  function handOver() {
    // The revision is that of the count on show, which is read again after a conflict.
    write.mutate(
      { input: { from, to, reason: reason || null, expectedRevision: read.data?.revision } },
      {
        onSuccess({ transferOwnership }) {
          toast(`Handed over ${plural(transferOwnership.changedCount, "asset")}`);
          onClose();
        },
      },
    );
  }

  return (
    <FormDialog
      title="Hand over ownership"
      description={onlyOwn ?? "Moves all that one owner holds, in one step. Other owners stay."}
      action="Hand over"
      refusal={(isOwn ? undefined : onlyOwn) ?? obstacle()}
      write={write}
      onSubmit={handOver}
      onClose={onClose}
    >
      <Labelled
        label="From"
        hint={owned === undefined ? "A team or an email address" : `Owns ${plural(owned, "asset")}`}
      >
        <Input
          required
          list={suggestions}
          value={from}
          onChange={({ target }) => setFrom(target.value)}
        />
      </Labelled>
      <datalist id={suggestions}>
        {owners.map((value) => (
          <option key={value} value={value} />
        ))}
      </datalist>
      <Labelled label="To">
        <OwnersInput label="To" value={to} onChange={setTo} />
      </Labelled>
      <ReasonInput value={reason} onChange={setReason} />
    </FormDialog>
  );
}
