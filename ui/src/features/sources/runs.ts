import type { SourceRunSummaryFragment, SourceStatusFragment } from "@/generated/graphql";

export const isUnderWay = ({ state }: SourceRunSummaryFragment) =>
  state === "QUEUED" || state === "RUNNING";

export const lastEnded = ({ runs }: SourceStatusFragment) => runs.find((run) => !isUnderWay(run));
