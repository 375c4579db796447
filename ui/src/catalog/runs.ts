import type { RunState } from "@/generated/graphql";

/** Whether a run has ended in any state but COMPLETE, which is how the server finds `causes`. */
export const endedBadly = (run: { state?: RunState | null } | undefined) =>
  run?.state === "FAIL" || run?.state === "ABORT";
