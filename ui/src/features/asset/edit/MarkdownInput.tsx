import { useState } from "react";
import type { InputProps } from "@/catalog/ValueInputs";
import { Textarea } from "@/components/Form";
import { Markdown } from "@/components/Markdown";
import { Segmented } from "@/components/Segmented";

const VIEWS = [
  { value: "write", label: "Write" },
  { value: "preview", label: "Preview" },
] as const;

export function MarkdownInput({ label, value, onChange }: InputProps<string>) {
  const [view, setView] = useState<"write" | "preview">("write");
  return (
    <div className="space-y-2">
      <Segmented label="View of the text" value={view} options={VIEWS} onChange={setView} />
      {view === "write" ? (
        <Textarea
          autoFocus
          aria-label={label}
          placeholder="What does it hold? Markdown works here."
          className="field-sizing-content min-h-28"
          value={value}
          onChange={(event) => onChange(event.target.value)}
        />
      ) : (
        <Markdown className="min-h-28 rounded-md border px-2.5 py-1.5">{value}</Markdown>
      )}
    </div>
  );
}
