import { useState } from "react";
import { useRead, useWrite } from "@/api/hooks";
import { ChipsInput } from "@/components/ChipsInput";
import { Input, Labelled, Textarea } from "@/components/Form";
import { FormDialog } from "@/components/FormDialog";
import { GovDefineTermDocument, GovTermDocument, type GovTermFragment } from "@/generated/graphql";
import { useAddress } from "@/lib/address";
import { LookupFailure, lookupRefusal } from "../nameLookup";

/** Edits a term, or makes one when `term` has no id. */
export function TermDialog({
  term,
  onClose,
}: {
  term: Partial<GovTermFragment>;
  onClose: () => void;
}) {
  const [, update] = useAddress();
  const [name, setName] = useState(term.name ?? "");
  const [definition, setDefinition] = useState(term.definition ?? "");
  const [synonyms, setSynonyms] = useState(term.synonyms ?? []);
  const write = useWrite(GovDefineTermDocument);
  // Without an id, the API would overwrite the term that has this name.
  const mustBeFree = !term.id && name.trim() !== "" && !write.isPending;
  const lookup = useRead(GovTermDocument, { name: name.trim() }, { enabled: mustBeFree });
  const taken = mustBeFree && lookup.data?.term ? "A term of this name exists already." : undefined;

  function save() {
    write.mutate(
      { input: { id: term.id, name, definition, synonyms } },
      {
        onSuccess({ defineTerm }) {
          update({ term: defineTerm.term.name, q: null });
          onClose();
        },
      },
    );
  }

  return (
    <FormDialog
      title={term.id ? "Edit term" : "New term"}
      action="Save"
      refusal={mustBeFree ? (taken ?? lookupRefusal(lookup)) : undefined}
      write={write}
      onSubmit={save}
      onClose={onClose}
    >
      <Labelled label="Name" hint={taken}>
        <Input required value={name} onChange={({ target }) => setName(target.value)} />
      </Labelled>
      <Labelled label="Definition" hint="Markdown">
        <Textarea
          rows={5}
          value={definition}
          onChange={({ target }) => setDefinition(target.value)}
        />
      </Labelled>
      <Labelled label="Synonyms">
        <ChipsInput
          label="Synonyms"
          placeholder="Another word for it"
          suggestions={[]}
          value={synonyms}
          onChange={setSynonyms}
        />
      </Labelled>
      {mustBeFree && <LookupFailure lookup={lookup} />}
    </FormDialog>
  );
}
