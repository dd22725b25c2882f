import { useState } from "react";
import { cache } from "../api/cache";
import { queryRead } from "../api/reads";
import type { Kind } from "../library/shelves";
import { createQuery, draftOf, isSame, newDraft, saveDraft } from "./draft";
import type { Draft, DraftView, Query } from "./draft";

export interface Editing {
  draft: Draft;
  change: (part: Partial<Draft>) => void;
  isDirty: boolean;
  save: () => Promise<void>;
  /** Gives the id of the new query. */
  saveAs: (about: { kind: Kind; name: string; profile?: string }) => Promise<number>;
}

/** `latest` is the query as last read, which somebody else may have changed since it was opened. */
export function useDraft(latest: Query | undefined, startingSql: string): Editing {
  const [base, setBase] = useState(latest);
  const [draft, setDraft] = useState(latest ? draftOf(latest) : newDraft(startingSql));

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
    isDirty: !isSame(draft, base ? draftOf(base) : newDraft(startingSql)),
    save: async () => opened && saveDraft(opened, draft, note),
    async saveAs(about) {
      const query = await createQuery(draft, about);
      // A new query comes with one view, which becomes the draft's first.
      const [first] = query.visualizations;
      const views = draft.views.map((view, at) => ({ ...view, id: at ? undefined : first?.id }));
      setDraft({ ...draft, views });
      await saveDraft(query, { ...draft, views }, note);
      return query.id;
    },
  };
}
