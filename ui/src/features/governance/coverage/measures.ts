export const MEASURES = [
  { key: "owned", label: "Owned" },
  { key: "described", label: "Described" },
  { key: "classified", label: "Classified" },
  { key: "withRetention", label: "With retention" },
  { key: "withSla", label: "With an SLA" },
] as const;

/** 100 only when it is all, and 0 only when it is none. */
export function percent(part: number, whole: number) {
  if (part === 0) return 0;
  return part === whole ? 100 : Math.min(Math.max(Math.round((100 * part) / whole), 1), 99);
}
