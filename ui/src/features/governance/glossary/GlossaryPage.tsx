import { BookOpen, Plus } from "lucide-react";
import { useState } from "react";
import { useRoleRefusal } from "@/api/caller";
import { usePages } from "@/api/hooks";
import { Button } from "@/components/Button";
import { SearchInput } from "@/components/SearchInput";
import { Await, Empty, LoadMore } from "@/components/States";
import { GovGlossaryDocument, type GovTermFragment } from "@/generated/graphql";
import { useAddress } from "@/lib/address";
import { Intro } from "../Intro";
import { TermDetails } from "./TermDetails";
import { TermDialog } from "./TermDialog";

/** The term as it was last read, which may be under another name. */
const newest = (term: GovTermFragment, listed: GovTermFragment[]) =>
  listed.find(({ id, editRevision }) => id === term.id && editRevision > term.editRevision) ?? term;

export function GlossaryPage() {
  const [params, update] = useAddress();
  const query = params.get("q") ?? "";
  const pages = usePages(GovGlossaryDocument, { query: query || null }, (data) => data.glossary, {
    keepPrevious: true,
  });
  const [editing, setEditing] = useState<GovTermFragment | "new" | null>(null);
  const refusal = useRoleRefusal("STEWARD");
  const current = params.get("term") ?? pages.nodes[0]?.name;
  return (
    <>
      <Intro
        actions={
          <>
            <SearchInput
              aria-label="Find a term"
              placeholder="Find a term"
              className="w-52"
              value={query}
              onChange={(q) => update({ q, term: null }, { replace: true })}
            />
            <Button
              variant="primary"
              icon={Plus}
              refusal={refusal}
              onClick={() => setEditing("new")}
            >
              New term
            </Button>
          </>
        }
      >
        Business words, what they mean here, and the data that they apply to.
      </Intro>
      <Await read={pages}>
        {() =>
          current === undefined ? (
            <Empty icon={BookOpen} title={query ? "No term matches" : "The glossary is empty"}>
              {!query && "Define a term, and then link it from an asset or a field."}
            </Empty>
          ) : (
            <div className="grid items-start gap-6 lg:grid-cols-[15rem_minmax(0,1fr)]">
              <div
                role="group"
                aria-label="Terms"
                className="max-h-48 space-y-0.5 overflow-y-auto lg:max-h-[70dvh]"
              >
                {pages.nodes.map(({ id, name }) => (
                  <button
                    key={id}
                    type="button"
                    aria-pressed={name.toLowerCase() === current.toLowerCase()}
                    onClick={() => update({ term: name })}
                    className="block h-8 w-full truncate rounded-md px-2.5 text-left text-muted -outline-offset-2 hover:bg-subtle aria-pressed:bg-hover aria-pressed:font-medium aria-pressed:text-ink"
                  >
                    <bdi>{name}</bdi>
                  </button>
                ))}
                <LoadMore pages={pages} />
              </div>
              <TermDetails name={current} onEdit={setEditing} />
            </div>
          )
        }
      </Await>
      {editing && (
        <TermDialog
          term={editing === "new" ? undefined : newest(editing, pages.nodes)}
          onClose={() => setEditing(null)}
        />
      )}
    </>
  );
}
