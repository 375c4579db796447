import { useState } from "react";
import { usePages } from "@/api/hooks";
import { Button } from "@/components/Button";
import { Dialog } from "@/components/Dialog";
import { GovKeyLogsDocument } from "@/generated/graphql";
import { VocabularyLog } from "../audit/VocabularyLog";

export function KeyHistory({ name }: { name: string }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button size="sm" onClick={() => setOpen(true)}>
        History
      </Button>
      {open && (
        <Dialog title={`History of ${name}`} onClose={() => setOpen(false)}>
          <KeyLog name={name} />
        </Dialog>
      )}
    </>
  );
}

function KeyLog({ name }: { name: string }) {
  const pages = usePages(
    GovKeyLogsDocument,
    {},
    (data) => data.attributeDefinitions.find(({ key }) => key === name)?.auditLog,
    { within: name },
  );
  return <VocabularyLog pages={pages} />;
}
