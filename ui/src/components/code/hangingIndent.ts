import { RangeSetBuilder } from "@codemirror/state";
import { Decoration, EditorView } from "@codemirror/view";

/** In characters. Deeper than this, a wrapped line would have no room left. */
const MAX_HANG = 20;

/** Wraps a long line to just inside its own indentation, so that nesting stays readable. */
export const hangingIndent = EditorView.decorations.compute(["doc"], ({ doc }) => {
  const lines = new RangeSetBuilder<Decoration>();
  for (let number = 1; number <= doc.lines; number += 1) {
    const { from, text } = doc.line(number);
    const hang = Math.min(text.length - text.trimStart().length + 2, MAX_HANG);
    const style = `text-indent: -${hang}ch; padding-left: calc(${hang}ch + 6px)`;
    lines.add(from, from, Decoration.line({ attributes: { style } }));
  }
  return lines.finish();
});
