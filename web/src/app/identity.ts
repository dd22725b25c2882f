import { queryOptions } from "@tanstack/react-query";
import { createContext, use } from "react";
import { cache, welcomeKey } from "../api/cache";
import { answer, api, type Schemas } from "../api/client";

export const welcomeRead = queryOptions({
  queryKey: welcomeKey,
  async queryFn() {
    const welcome = await answer(api.GET("/api/welcome"));
    // The next person must not see what the last one read. They may have signed in in another tab.
    if (welcome.identity?.id !== cache.getQueryData<typeof welcome>(welcomeKey)?.identity?.id) {
      cache.removeQueries({ predicate: (query) => query.queryKey[0] !== welcomeKey[0] });
    }
    return welcome;
  },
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

export async function noteSignIn(): Promise<void> {
  await cache.query(welcomeRead);
}
