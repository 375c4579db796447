import { MergeView, unifiedMergeView } from "@codemirror/merge";
import { EditorState } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { useEffect, useRef } from "react";
import { createStore } from "@/lib/store";
import "./diff.css";
import { setup, type Language } from "./setup";

const phone = matchMedia("(max-width: 48rem)");
const narrow = createStore(phone.matches);
phone.addEventListener("change", () => narrow.set(phone.matches));

const OPTIONS = { collapseUnchanged: { margin: 4, minSize: 8 }, gutter: true };

interface Side {
  label: string;
  text: string;
}

interface Props {
  language: Language;
  before: Side;
  after: Side;
}

/** Two texts side by side, or one within the other where there is no room for that. */
export function CodeDiff({ language, before, after }: Props) {
  const host = useRef<HTMLDivElement>(null);
  const unified = narrow.useValue();

  useEffect(() => {
    const parent = host.current ?? undefined;
    const shared = (label: string) => [setup(language, label), EditorState.readOnly.of(true)];
    const a = { doc: before.text, extensions: shared(before.label) };
    const b = { doc: after.text, extensions: shared(after.label) };
    const inline = unifiedMergeView({ original: a.doc, mergeControls: false, ...OPTIONS });
    const view = unified
      ? new EditorView({ parent, doc: b.doc, extensions: [b.extensions, inline] })
      : new MergeView({ parent, a, b, ...OPTIONS });
    return () => view.destroy();
  }, [language, unified, before.label, before.text, after.label, after.text]);

  return (
    <div className="code-diff min-w-0 overflow-hidden rounded-lg border focus-within:border-accent">
      <div className="grid grid-cols-2 border-b bg-subtle text-xs font-medium text-muted *:px-3 *:py-1.5">
        <span>
          <span className="text-bad">−</span> {before.label}
        </span>
        <span className="border-l">
          <span className="text-good">+</span> {after.label}
        </span>
      </div>
      <div ref={host} />
    </div>
  );
}
