import type { ReactNode } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";

/** `react-markdown` has blanked any address whose scheme could run a script. */
function OutsideLink({ href, children }: { href?: string; children?: ReactNode }) {
  if (!href) return children;
  return (
    <a href={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

const components: Components = {
  a: OutsideLink,
  // The page loads nothing from outside, so a picture becomes a link to it.
  img: ({ src, alt }) => <OutsideLink href={src}>{alt || src}</OutsideLink>,
  // A description's headings rank below the page's own.
  h1: "h3",
  h2: "h3",
};

/** HTML in the text stays text. */
export default function MarkdownRenderer({ text }: { text: string }) {
  return (
    <ReactMarkdown remarkPlugins={[remarkGfm]} components={components}>
      {text}
    </ReactMarkdown>
  );
}
