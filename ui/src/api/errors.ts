/** One entry of a response's `errors`. */
export interface Problem {
  message: string;
  path?: (string | number)[];
  extensions?: { code?: string } & Record<string, unknown>;
}

/** A request that gave nothing to show. */
export class ApiError extends Error {
  readonly code: string;

  constructor(readonly problems: Problem[]) {
    super(problems[0]?.message ?? "The server gave no answer.");
    this.code = problems[0]?.extensions?.code ?? "INTERNAL";
  }
}

export const hasCode = (error: unknown, code: string) =>
  error instanceof ApiError && error.code === code;
