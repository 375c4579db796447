import { useState } from "react";
import { useNavigate } from "react-router";
import { useWrite } from "@/api/hooks";
import { useSubjectRefusal } from "@/catalog/schema/useSubjectRefusal";
import { versionPath } from "@/catalog/schema/vocabulary";
import { Button } from "@/components/Button";
import { FormDialog, ReasonInput } from "@/components/FormDialog";
import { toast } from "@/components/Toast";
import { ReviewRegisterDocument } from "@/generated/graphql";
import type { Proposal } from "./useProposal";

function obstacle({ input, edited, checking, review }: Proposal) {
  if (!input.subject || !edited) return "Name a subject and edit its schema first.";
  const result = review.data?.checkSchemaChange;
  if (review.error) return "The schema could not be checked.";
  if (checking || !result) return "The schema is being checked.";
  return result.compatible || result.enforcement === "ADVISORY"
    ? undefined
    : "Mend the problems first.";
}

export function Register({ proposal }: { proposal: Proposal }) {
  const { input, existing, discard } = proposal;
  const refusal = useSubjectRefusal(input.registry, existing.data?.subject?.asset);
  const [open, setOpen] = useState(false);
  const [reason, setReason] = useState("");
  const write = useWrite(ReviewRegisterDocument);
  const navigate = useNavigate();

  function ask() {
    // A write that is still on its way is kept, so that it cannot be sent twice.
    if (write.isError) write.reset();
    setOpen(true);
  }

  function register() {
    write.mutate(
      { input: { ...input, description: reason || null } },
      {
        onSuccess({ registerSchema: { version } }) {
          discard();
          toast(`Registered as version ${version.number}`);
          void navigate(versionPath(input.subject, input.registry, version.number));
        },
      },
    );
  }

  return (
    <>
      <Button variant="primary" refusal={refusal ?? obstacle(proposal)} onClick={ask}>
        Register…
      </Button>
      {open && (
        <FormDialog
          title="Register a new version"
          description={
            <>
              Clients of <bdi className="font-medium text-ink">{input.subject}</bdi> can use it at
              once.
            </>
          }
          action="Register"
          write={write}
          onSubmit={register}
          onClose={() => setOpen(false)}
        >
          <ReasonInput value={reason} onChange={setReason} />
        </FormDialog>
      )}
    </>
  );
}
