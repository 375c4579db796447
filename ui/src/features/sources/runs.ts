import type { SourceRunSummaryFragment, SourceStatusFragment } from "@/generated/graphql";

export const isUnderWay = ({ state }: SourceRunSummaryFragment) =>
  state === "QUEUED" || state === "RUNNING";

export const lastEnded = ({ runs }: SourceStatusFragment) => runs.find((run) => !isUnderWay(run));

/** How many removals wait for a person. Those that the account may be unable to see do not. */
export function awaitingConfirmation(source: SourceStatusFragment) {
  const run = lastEnded(source);
  return run ? run.held - run.unseen : 0;
}
