/** One entry of a response's `errors`. */
export interface Problem {
  message: string;
  path?: (string | number)[];
  extensions?: { code?: string } & Record<string, unknown>;
}

/** A request that gave nothing to show. */
export class ApiError extends Error {
  readonly code: string;

  constructor(
    readonly problems: Problem[],
    /** The whole reply, for a route that says more than its errors. */
    readonly reply: Record<string, unknown> = {},
  ) {
    super(problems[0]?.message ?? "The server gave no answer.");
    this.code = problems[0]?.extensions?.code ?? "INTERNAL";
  }
}

export const hasCode = (error: unknown, code: string) =>
  error instanceof ApiError && error.code === code;

/** If a write was refused because it would overwrite a newer edit, the revision of that edit. */
export function newerEdit(error: unknown) {
  if (!(error instanceof ApiError) || error.code !== "CONFLICT") return undefined;
  const revision = error.problems[0]?.extensions?.editRevision;
  return typeof revision === "number" ? revision : undefined;
}

/** Other conflicts, such as a name that is taken, cannot be overruled and do not count. */
export const isEditConflict = (error: unknown) => newerEdit(error) !== undefined;
