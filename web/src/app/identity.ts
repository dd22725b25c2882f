import { queryOptions } from "@tanstack/react-query";
import { createContext, use } from "react";
import { cache, welcomeKey } from "../api/cache";
import { answer, api, type Schemas } from "../api/client";

export const welcomeRead = queryOptions({
  queryKey: welcomeKey,
  queryFn: () => answer(api.GET("/api/welcome")),
  // Permissions may have changed meanwhile.
  refetchOnWindowFocus: true,
});

export const IdentityContext = createContext<Schemas["Identity"] | null>(null);

/** Who is signed in, and what they may do. */
export function useIdentity(): Schemas["Identity"] {
  const identity = use(IdentityContext);
  if (!identity) throw new Error("only pages behind the sign-in have an identity");
  return identity;
}

/** After a sign-in. The next person must not see what the last one read. */
export async function noteSignIn(): Promise<void> {
  cache.removeQueries({ predicate: (query) => query.queryKey[0] !== welcomeKey[0] });
  await cache.query(welcomeRead);
}
