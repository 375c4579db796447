import { useRead } from "@/api/hooks";
import { ChipsInput } from "@/components/ChipsInput";
import { Select } from "@/components/Form";
import { SuggestTermsDocument, type Sensitivity } from "@/generated/graphql";
import { sentenceCase } from "@/lib/format";
import { sensitivities } from "./SensitivityBadge";
import { useValuesInUse } from "./useValuesInUse";

export interface InputProps<Value> {
  label: string;
  value: Value;
  onChange: (value: Value) => void;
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
