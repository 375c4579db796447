import { GitPullRequestArrow, LoaderCircle } from "lucide-react";
import { hasCode } from "@/api/errors";
import { ImpactReport } from "@/catalog/impact/ImpactReport";
import { compatibilityRules } from "@/catalog/schema/vocabulary";
import { Notice } from "@/components/Notice";
import { Section } from "@/components/Page";
import { Await, Empty, Failed } from "@/components/States";
import type { ReviewFragment } from "@/generated/graphql";
import { plural, sentenceCase } from "@/lib/format";
import { FamilyAdvice, isFamilyAdvice } from "./FamilyAdvice";
import { Problems } from "./Problems";
import type { Proposal } from "./useProposal";

export function Outcome({ proposal }: { proposal: Proposal }) {
  const { input, edited, existing, review, checking } = proposal;
  if (existing.error) return <Failed error={existing.error} retry={existing.retry} />;
  if (!edited || !input.subject) {
    return (
      <Empty
        icon={GitPullRequestArrow}
        title={input.subject ? "Edit or paste a schema" : "Name a subject"}
        className="justify-center rounded-lg border border-dashed"
      >
        The verdict, each problem with its fix, and those who are affected appear here as you type.
      </Empty>
    );
  }
  return (
    <div aria-busy={checking} className="relative min-w-0 space-y-5">
      {checking && (
        <LoaderCircle
          aria-label="Checking"
          className="absolute top-3 right-3 animate-spin text-muted"
        />
      )}
      {hasCode(review.error, "BAD_INPUT") ? (
        <Notice tone="bad" role="status" title="This cannot be checked">
          {review.error?.message}
        </Notice>
      ) : (
        <Await read={review}>
          {({ checkSchemaChange: result }) =>
            result && (
              <>
                <Verdict review={result} />
                <Problems title="Problems" problems={result.problems} />
                <Problems
                  title="Allowed, but can hurt data"
                  problems={result.warnings.filter((warning) => !isFamilyAdvice(warning))}
                />
                <FamilyAdvice advice={result.warnings.find(isFamilyAdvice)} />
                {result.diff && (
                  <Section title="Who is affected" className="space-y-2">
                    <ImpactReport impact={result.impact} />
                    {result.impact?.truncated && (
                      <p className="text-muted">
                        <code>cadastre check</code> lists more.
                      </p>
                    )}
                  </Section>
                )}
              </>
            )
          }
        </Await>
      )}
    </div>
  );
}

function Verdict({
  review: { compatible, compatibility, enforcement, problems, diff },
}: {
  review: ReviewFragment;
}) {
  const rule =
    compatibility && `${sentenceCase(compatibility)}: ${compatibilityRules[compatibility]}`;
  if (compatible) {
    return (
      <Notice tone="good" role="status" title={diff ? "Compatible" : "Valid"}>
        {diff ? rule : "It would be this subject's first version."}
      </Notice>
    );
  }
  const advisory = enforcement === "ADVISORY";
  return (
    <Notice
      tone={advisory ? "warn" : "bad"}
      role="status"
      title={`Incompatible: ${plural(problems.length, "problem")}`}
    >
      {rule}{" "}
      {advisory
        ? "The level is advisory, so it can be registered, and will be marked."
        : "It would be refused."}
    </Notice>
  );
}
