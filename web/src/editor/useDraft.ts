import { useEffect, useEffectEvent, useState } from "react";
import { useLocation } from "react-router";
import { cache } from "../api/cache";
import { queryRead } from "../api/reads";
import { useIdentity, welcomeRead } from "../app/identity";
import { draftOf, isSame, newDraft, saveDraft } from "./draft";
import type { Draft, DraftView, Query } from "./draft";

export interface Editing {
  draft: Draft;
  change: (part: Partial<Draft>) => void;
  isDirty: boolean;
  save: () => Promise<void>;
  /** Goes on with another query, such as the one that the draft was saved as. */
  open: (query: Query) => void;
}

/** Changes that were on the page when a session ended, for the same person at the same address. */
const interrupted = new Map<string, { base: Query | undefined; draft: Draft }>();

/** `latest` is the query as last read, which somebody else may have changed since it was opened. */
export function useDraft(latest: Query | undefined, startingSql: string): Editing {
  const { pathname, search } = useLocation();
  const place = `${useIdentity().id} ${pathname}${search}`;
  const kept = interrupted.get(place);
  const [base, setBase] = useState(kept?.base ?? latest);
  const [draft, setDraft] = useState(
    kept?.draft ?? (latest ? draftOf(latest) : newDraft(startingSql)),
  );
  const isDirty = !isSame(draft, base ? draftOf(base) : newDraft(startingSql));

  const leave = useEffectEvent(() => {
    const isSignedOut = !cache.getQueryData(welcomeRead.queryKey)?.identity;
    if (isDirty && isSignedOut) interrupted.set(place, { base, draft });
  });
  useEffect(() => () => leave(), []);
  useEffect(() => void interrupted.delete(place), [place]);

  const show = (query: Query) => {
    setBase(query);
    setDraft(draftOf(query));
  };
  // What was opened may have come from the cache.
  if (!isDirty && base && latest?.id === base.id && latest.version > base.version) show(latest);

  const note = (query: Query, ids: Map<DraftView, number>) => {
    cache.setQueryData(queryRead(query.id).queryKey, query);
    setBase(query);
    setDraft((now) => ({
      ...now,
      views: now.views.map((view) => (ids.has(view) ? { ...view, id: ids.get(view) } : view)),
    }));
  };
  // A change of its name alone is no conflict.
  const opened = base && latest && isSame(draftOf(base), draftOf(latest)) ? latest : base;

  return {
    draft,
    change: (part) => setDraft((now) => ({ ...now, ...part })),
    isDirty,
    save: async () => opened && saveDraft(opened, draft, note),
    open(query) {
      cache.setQueryData(queryRead(query.id).queryKey, query);
      show(query);
    },
  };
}
