import createClient from "openapi-fetch";
import { noteAnswer, noteSilence } from "./connection";
import type { components, paths } from "./schema";

export type Schemas = components["schemas"];

/** The server's refusal, or its absence: that has the code "unreachable". */
export class ApiError extends Error {
  readonly code: string;
  readonly details: Record<string, unknown>;

  constructor(
    problem: Schemas["Problem"],
    readonly status = 0,
  ) {
    super(problem.message);
    this.code = problem.code;
    this.details = problem.details ?? {};
  }
}

export function isRefusal(error: unknown, code: string): error is ApiError {
  return error instanceof ApiError && error.code === code;
}

export const api = createClient<paths>();

function unreachable(): ApiError {
  noteSilence();
  return new ApiError({
    code: "unreachable",
    message: "The server does not answer. Try again once it is back.",
  });
}

interface Outcome<Data> {
  data?: Data;
  error?: unknown;
  response: Response;
}

/** The body of a call's answer, as in `await answer(api.GET("/api/streams"))`. */
export async function answer<Data>(call: Promise<Outcome<Data>>): Promise<Data> {
  let outcome;
  try {
    outcome = await call;
  } catch (error) {
    if (error instanceof DOMException && error.name === "AbortError") throw error;
    throw unreachable();
  }
  const { data, error, response } = outcome;
  const problem = (error as { error?: Partial<Schemas["Problem"]> } | undefined)?.error;
  // A proxy's page for a server that is away, or a server that is on its way out.
  if ((response.status >= 500 && !problem?.code) || problem?.code === "cancelled") {
    throw unreachable();
  }
  noteAnswer();
  if (response.ok) return data as Data;
  throw new ApiError(
    {
      code: "refused",
      message: `Something between here and the server refused this, with status ${response.status}.`,
      ...problem,
    },
    response.status,
  );
}
