/** The first paragraph of some Markdown without its commonest marks, for a one-line summary. */
export function plainText(markdown: string) {
  const [paragraph = ""] = markdown
    .trim()
    .slice(0, 400)
    .split(/\n\s*\n/);
  return paragraph.replace(/!?\[([^\]]*)\]\([^)]*\)/g, "$1").replace(/^#+\s|\*\*|`/gm, "");
}
