import { Segmented } from "@/components/Segmented";
import { useAddress } from "@/lib/address";
import { Intro } from "../Intro";
import { Renames, Unconfirmed } from "./Matches";
import { PersonalData } from "./PersonalData";

const LISTS = [
  {
    value: "sensitivity",
    label: "Personal data",
    intro: "Fields whose names look like personal data, and that have no level yet.",
    List: PersonalData,
  },
  {
    value: "unconfirmed",
    label: "Unconfirmed",
    intro:
      "Names that lineage uses and no source has confirmed, each with the asset that it may be.",
    List: Unconfirmed,
  },
  {
    value: "renames",
    label: "Likely renames",
    intro: "Removed assets beside which one with much the same fields appeared.",
    List: Renames,
  },
] as const;

export function SuggestionsPage() {
  const [params, update] = useAddress();
  const { value, intro, List } =
    LISTS.find((list) => list.value === params.get("list")) ?? LISTS[0];
  return (
    <>
      <Intro
        actions={
          <Segmented
            label="Suggestions"
            value={value}
            options={LISTS}
            onChange={(list) => update({ list })}
          />
        }
      >
        {intro}
      </Intro>
      <List />
    </>
  );
}
