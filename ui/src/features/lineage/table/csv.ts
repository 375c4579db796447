/** A spreadsheet would run a cell that starts like this. */
const FORMULA = /^'*(?:[\t\r]|\s*[=+\-@＝＋－＠])/;

function cell(text: string) {
  const inert = FORMULA.test(text) ? `'${text}` : text;
  return /[",\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

/** RFC 4180, with the mark by which a spreadsheet knows UTF-8, and nothing that runs as a formula. */
export const toCsv = (rows: readonly (readonly string[])[]) =>
  `\uFEFF${rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("")}`;
