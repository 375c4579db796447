import { X } from "lucide-react";
import { useId, useRef, useState, type KeyboardEvent } from "react";

interface Props {
  label: string;
  value: string[];
  onChange: (value: string[]) => void;
  suggestions: string[];
  placeholder: string;
}

/** A list of short texts. Enter or a comma adds what is typed; so does leaving the box. */
export function ChipsInput({ label, value, onChange, suggestions, placeholder }: Props) {
  const [text, setText] = useState("");
  const input = useRef<HTMLInputElement>(null);
  const listId = useId();

  function add(item: string) {
    const trimmed = item.trim();
    if (trimmed && !value.includes(trimmed)) onChange([...value, trimmed]);
    setText("");
  }

  function remove(item: string) {
    onChange(value.filter((other) => other !== item));
    input.current?.focus();
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.key === "," || (event.key === "Enter" && text)) {
      event.preventDefault();
      add(text);
    } else if (event.key === "Backspace" && !text) {
      onChange(value.slice(0, -1));
    }
  }

  // The box comes first, to take the focus, and has a line to itself: were a new chip to move
  // the form's buttons as the box is left, the click that left it would miss.
  return (
    <div className="rounded-md border border-line-strong bg-surface -outline-offset-1 outline-accent has-[input:focus]:outline-2">
      <input
        ref={input}
        aria-label={label}
        list={listId}
        autoComplete="off"
        placeholder={placeholder}
        value={text}
        onChange={(event) => setText(event.target.value)}
        onKeyDown={onKeyDown}
        onBlur={() => add(text)}
        className="h-8 w-full px-2.5 outline-none"
      />
      <datalist id={listId}>
        {suggestions
          .filter((item) => !value.includes(item))
          .map((item) => (
            <option key={item} value={item} />
          ))}
      </datalist>
      <div className="flex h-9 items-center gap-1 overflow-x-auto border-t px-1.5">
        {value.length === 0 && <span className="px-1 text-xs text-faint">None</span>}
        {value.map((item) => (
          <span
            key={item}
            className="flex h-6 shrink-0 items-center rounded bg-hover pl-1.5 text-xs font-medium"
          >
            <bdi>{item}</bdi>
            <button
              type="button"
              aria-label={`Remove ${item}`}
              onClick={() => remove(item)}
              className="p-1.5 text-faint hover:text-ink"
            >
              <X className="size-3" />
            </button>
          </span>
        ))}
      </div>
    </div>
  );
}
