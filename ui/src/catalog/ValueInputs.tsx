import { useRead } from "@/api/hooks";
import { ChipsInput } from "@/components/ChipsInput";
import { Select } from "@/components/Form";
import { SuggestTermsDocument, SuggestValuesDocument, type Sensitivity } from "@/generated/graphql";
import { sentenceCase } from "@/lib/format";
import { sensitivities } from "./SensitivityBadge";

export interface InputProps<Value> {
  label: string;
  value: Value;
  onChange: (value: Value) => void;
}

function useValuesInUse(facet: "owners" | "tags") {
  return (
    useRead(SuggestValuesDocument, {}).data?.search?.facets[facet].map(({ value }) => value) ?? []
  );
}

export function OwnersInput(props: InputProps<string[]>) {
  return (
    <ChipsInput
      {...props}
      suggestions={useValuesInUse("owners")}
      placeholder="A team or an email address"
    />
  );
}

export function TagsInput(props: InputProps<string[]>) {
  return <ChipsInput {...props} suggestions={useValuesInUse("tags")} placeholder="A tag" />;
}

export function TermsInput(props: InputProps<string[]>) {
  const terms = useRead(SuggestTermsDocument, {}).data?.glossary.nodes ?? [];
  return (
    <ChipsInput
      {...props}
      suggestions={terms.map(({ name }) => name)}
      placeholder="A term of the glossary"
    />
  );
}

/** `none` words the empty choice. */
export function SensitivityInput({
  label,
  value,
  onChange,
  none = "Not declared",
}: InputProps<Sensitivity | ""> & { none?: string }) {
  return (
    <Select
      aria-label={label}
      className="w-full"
      value={value}
      onChange={(event) => onChange(event.target.value as Sensitivity | "")}
    >
      <option value="">{none}</option>
      {sensitivities.map((level) => (
        <option key={level} value={level}>
          {sentenceCase(level)}
        </option>
      ))}
    </Select>
  );
}
