import { useMemo } from "react";
import { useAddress } from "@/lib/address";
import { HEADINGS } from "./graph/model";

export const DEFAULT_DEPTH = 4;
const DEFAULT_LIMIT = 1000;

/** The first choice is the default. */
function oneOf<const T extends string>(text: string | null, choices: readonly [T, ...T[]]): T {
  return choices.find((choice) => choice === text) ?? choices[0];
}

const count = (text: string | null) => (text && /^[1-9]\d{0,5}$/.test(text) ? Number(text) : null);

function parse(params: URLSearchParams) {
  return {
    form: oneOf(params.get("view"), ["graph", "table"]),
    direction: oneOf(params.get("direction"), ["both", ...HEADINGS]),
    overlay: oneOf(params.get("overlay"), ["freshness", "sensitivity"]),
    showJobs: params.get("jobs") === "shown",
    /** In edges, as the API counts. */
    depth: params.get("depth") === "all" ? Infinity : (count(params.get("depth")) ?? DEFAULT_DEPTH),
    limit: count(params.get("limit")) ?? DEFAULT_LIMIT,
    field: params.get("field"),
    /** The asset that has `field`, unless it is the focus. */
    fieldOf: params.get("of"),
    /** Whether the column is traced without the keys of joins and filters. */
    valuesOnly: params.get("values") === "only",
    /** Assets walked on from, as `HEADING:ID`. */
    expanded: params.getAll("expand"),
    /** Fans that are open, and assets taken out of one. */
    revealed: params.getAll("reveal"),
    /** The asset, edge or fan in the side panel. */
    selected: params.get("selected"),
  };
}

export type View = ReturnType<typeof parse>;

/** All of the view's state is in the address, so that a link shows the same picture. */
export function useView() {
  const [params, update] = useAddress();
  return [useMemo(() => parse(params), [params]), update] as const;
}
