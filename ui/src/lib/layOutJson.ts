const TOKEN = /"(?:[^"\\]|\\.)*"|[{}[\]:,]|[^\s{}[\]:,"]+/g;
const WIDTH = 60;

/**
 * Indents JSON, keeping short objects on one line; other text comes back as it is.
 * It works on the text, since parsing would round a 64-bit default and reorder numeric keys.
 */
export function layOutJson(text: string) {
  try {
    JSON.parse(text);
  } catch {
    return text;
  }
  const tokens = (text.match(TOKEN) ?? []).reverse();

  function value(indent: string): string {
    const first = tokens.pop() ?? "";
    if (tokens.at(-1) === ":") return `${first}${tokens.pop()} ${value(indent)}`;
    if (first !== "{" && first !== "[") return first;

    const inner = `${indent}  `;
    const items: string[] = [];
    while (tokens.at(-1) !== "}" && tokens.at(-1) !== "]") {
      items.push(value(inner));
      if (tokens.at(-1) === ",") tokens.pop();
    }
    const last = tokens.pop() ?? "";
    const line = `${first}${items.join(", ")}${last}`;
    if (items.length === 0 || (indent.length + line.length <= WIDTH && !line.includes("\n")))
      return line;
    return `${first}\n${inner}${items.join(`,\n${inner}`)}\n${indent}${last}`;
  }

  return value("");
}
