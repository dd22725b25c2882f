// What the editor holds until it is saved.
import { answer, api, type Schemas } from "../api/client";
import type { Kind } from "../library/shelves";
import { viewNames, type View } from "../results/views";

export type Query = Schemas["Query"];
export type DraftView = View & { id?: number };

export interface Draft {
  sql: string;
  views: DraftView[];
}

export function draftOf(query: Query): Draft {
  return { sql: query.sql, views: query.visualizations };
}

export function newDraft(sql: string): Draft {
  return { sql, views: [{ type: "table", name: "Table", options: {} }] };
}

export const nameOf = ({ type, name }: View): string => name.trim() || viewNames[type];

const contentOf = (view: View): View => ({
  type: view.type,
  name: nameOf(view),
  options: view.options,
});
const isSameView = (a: View, b: View | undefined) =>
  b !== undefined && JSON.stringify(contentOf(a)) === JSON.stringify(contentOf(b));

export function isSame(a: Draft, b: Draft): boolean {
  return (
    a.sql === b.sql &&
    a.views.length === b.views.length &&
    a.views.every((view, index) => isSameView(view, b.views[index]))
  );
}

/**
 * Makes `query` like `draft`, a request at a time. `note` hears of each step, with the ids that the
 * views have so far, so that a save which fails half way can be repeated.
 */
export async function saveDraft(
  query: Query,
  draft: Draft,
  note: (query: Query, ids: Map<DraftView, number>) => void,
): Promise<void> {
  const { id, version } = query;
  const ids = new Map<DraftView, number>();
  const params = { path: { id } };
  const one = "/api/queries/{id}/visualizations/{number}";
  const body = { sql: draft.sql, version };
  note(await answer(api.PATCH("/api/queries/{id}", { params, body })), ids);
  for (const { id: number } of query.visualizations) {
    if (draft.views.some((view) => view.id === number)) continue;
    note(await answer(api.DELETE(one, { params: { path: { id, number } } })), ids);
  }
  for (const view of draft.views) {
    const saved = query.visualizations.find((each) => each.id === view.id);
    const content = contentOf(view);
    if (!saved) {
      const grown = await answer(
        api.POST("/api/queries/{id}/visualizations", { params, body: content }),
      );
      note(grown, ids.set(view, grown.visualizations.at(-1)?.id ?? 0));
    } else if (!isSameView(view, saved)) {
      const path = { id, number: saved.id };
      note(await answer(api.PATCH(one, { params: { path }, body: content })), ids);
    }
  }
}

/** Saves all of `draft` as a new query, or else none of it. */
export async function createQuery(
  { sql, views }: Draft,
  about: { kind: Kind; name: string; profile?: string },
): Promise<Query> {
  let query = await answer(api.POST("/api/queries", { body: { ...about, sql } }));
  // A new query comes with one view, which becomes the draft's first.
  const [first] = query.visualizations;
  const own = views.map((view, at) => ({ ...view, id: at ? undefined : first?.id }));
  try {
    await saveDraft(query, { sql, views: own }, (grown) => (query = grown));
  } catch (error) {
    await answer(api.DELETE("/api/queries/{id}", { params: { path: { id: query.id } } }));
    throw error;
  }
  return query;
}
