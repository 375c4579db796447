import type { DocumentTypeDecoration } from "@graphql-typed-document-node/core";
import { ApiError, type Problem } from "./errors";
import { saveToken, token } from "./token";

/** A generated document, which knows the types of its result and its variables. */
export type Operation<Data, Variables> = DocumentTypeDecoration<Data, Variables> & {
  toString(): string;
};

/** What arrived, and why any part of it did not. */
export interface Answer<Data> {
  data: Data;
  problems: Problem[];
}

/** `fetch` with the caller's token. It throws an `ApiError` unless the status is a success. */
export async function apiFetch(path: string, init: RequestInit = {}) {
  const headers = new Headers(init.headers);
  const sent = headers.has("Authorization") ? null : token.get();
  if (sent) headers.set("Authorization", `Bearer ${sent}`);

  const response = await fetch(path, { ...init, headers }).catch((error: unknown) => {
    if (init.signal?.aborted) throw error;
    throw unavailable("The server cannot be reached.");
  });
  if (response.ok) return response;

  // The token has expired or been revoked; forgetting it brings up the sign-in page.
  if (response.status === 401 && sent && sent === token.get()) saveToken(null);
  const body = (await response.json().catch(() => null)) as { errors?: Problem[] } | null;
  throw body?.errors
    ? new ApiError(body.errors, body)
    : unavailable(`The server answered ${response.status}.`);
}

export async function request<Data, Variables>(
  operation: Operation<Data, Variables>,
  variables: Variables,
  init: { signal?: AbortSignal; headers?: Record<string, string> } = {},
): Promise<Answer<Data>> {
  const response = await apiFetch("/graphql", {
    method: "POST",
    signal: init.signal,
    headers: { "Content-Type": "application/json", ...init.headers },
    body: JSON.stringify({ query: operation.toString(), variables }),
  });
  const { data, errors = [] } = (await response.json()) as {
    data?: Data | null;
    errors?: Problem[];
  };
  if (!data || (errors.length > 0 && Object.values(data).every((value) => value === null))) {
    throw new ApiError(errors);
  }
  return { data, problems: errors };
}

const unavailable = (message: string) =>
  new ApiError([{ message, extensions: { code: "UNAVAILABLE" } }]);
