import { Undo2 } from "lucide-react";
import { FieldChanges } from "@/catalog/schema/FieldChanges";
import { SchemaDiff } from "@/catalog/schema/SchemaDiff";
import { schemaTypes } from "@/catalog/schema/vocabulary";
import { Button } from "@/components/Button";
import { CodeEditor } from "@/components/code/CodeEditor";
import { PageBody, PageHeader, Section } from "@/components/Page";
import { Outcome } from "./Outcome";
import { Register } from "./Register";
import { SubjectPicker } from "./SubjectPicker";
import { useProposal } from "./useProposal";

export function ReviewPage() {
  const proposal = useProposal();
  const { input, checked, edited, latest, review, setDraft, discard } = proposal;
  const diff = edited && !review.error && review.data?.checkSchemaChange?.diff;
  return (
    <>
      <PageHeader
        title="Review a change"
        description="See what a new schema would break, and whom. Nothing is written until you register it."
        actions={<Register proposal={proposal} />}
      />
      <PageBody className="grid gap-6 lg:grid-cols-2">
        <div className="min-w-0 space-y-3">
          <SubjectPicker type={input.type} />
          <Section
            title={latest ? `Proposed, from version ${latest.number}` : "Proposed schema"}
            actions={
              edited && (
                <Button size="sm" variant="ghost" icon={Undo2} onClick={discard}>
                  Discard edits
                </Button>
              )
            }
          >
            <CodeEditor
              label="Proposed schema"
              hint="Paste a schema here"
              language={schemaTypes[input.type].language}
              value={input.schema}
              onChange={setDraft}
              className="h-80 lg:h-[max(24rem,100dvh-21rem)]"
            />
          </Section>
        </div>
        <Outcome proposal={proposal} />
        {diff && latest && (
          <Section title="What changes" className="space-y-3 lg:col-span-2">
            <FieldChanges changes={diff.changes} />
            <SchemaDiff
              type={input.type}
              before={{ label: `Version ${latest.number}`, text: latest.submittedText }}
              after={{ label: "Proposed", text: checked.schema }}
            />
          </Section>
        )}
      </PageBody>
    </>
  );
}
