import { Lightbulb } from "lucide-react";
import { CodeBlock } from "@/components/CodeBlock";
import { CopyButton } from "@/components/CopyButton";
import { Card, Section } from "@/components/Page";
import type { ReviewProblemFragment } from "@/generated/graphql";
import { sentenceCase } from "@/lib/format";
import { layOutJson } from "@/lib/layOutJson";

export function Problems({
  title,
  problems,
}: {
  title: string;
  problems: ReviewProblemFragment[];
}) {
  if (problems.length === 0) return null;
  return (
    <Section title={title}>
      <Card>
        <ul aria-label={title} className="divide-y">
          {problems.map((problem, index) => (
            <Problem key={index} {...problem} />
          ))}
        </ul>
      </Card>
    </Section>
  );
}

function Problem({ path, rule, version, direction, message, fix, witness }: ReviewProblemFragment) {
  const reading = direction === "FORWARD" ? "when read by" : "when reading";
  return (
    <li className="space-y-1.5 p-3 wrap-anywhere">
      <div className="flex flex-wrap justify-between gap-x-3 text-xs">
        <bdi className="font-mono font-semibold">{path || "(the whole schema)"}</bdi>
        <span className="text-faint">
          {rule && sentenceCase(rule)}
          {version !== null && `, ${reading} version ${version}`}
        </span>
      </div>
      <p>{message}</p>
      {fix && (
        <p className="flex gap-1.5 text-accent">
          <Lightbulb aria-label="Fix" className="mt-0.5" />
          {fix}
        </p>
      )}
      {witness && <Witness {...witness} />}
    </li>
  );
}

function Witness({ json, base64, outcome }: NonNullable<ReviewProblemFragment["witness"]>) {
  return (
    <details className="space-y-2">
      <summary className="w-fit rounded text-muted hover:text-ink">A message that shows it</summary>
      <p>{outcome}</p>
      {json !== null && (
        <CodeBlock label="the message as JSON">{layOutJson(JSON.stringify(json))}</CodeBlock>
      )}
      <p className="flex items-center gap-2 text-xs text-muted">
        <span className="shrink-0">Encoded, in Base64</span>
        <code className="truncate">{base64}</code>
        <CopyButton label="Copy the encoded message" text={base64} />
      </p>
    </details>
  );
}
