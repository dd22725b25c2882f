// The two ways to a new panel: from its dashboard, and from its query.
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState, type ReactNode } from "react";
import { useNavigate } from "react-router";
import { answer, api, type Schemas } from "../api/client";
import { queryRead } from "../api/reads";
import { useChange } from "../api/useChange";
import { shelfRead, type Kind } from "../library/shelves";
import { FormDialog } from "../ui/Dialog";
import { SearchBox, SelectField, TextField } from "../ui/Fields";
import { Problem } from "../ui/Notice";
import { Empty, Loaded } from "../ui/States";
import { useSettled } from "../ui/time";
import { freePlace } from "./layout";
import type { Dashboard } from "./reads";

type Query = Schemas["Query"];

/** A query's last view is most often the one that it was written for. */
function useViewChoice(query: Query | undefined) {
  const [chosen, setChosen] = useState("");
  const views = query?.visualizations ?? [];
  const view = views.find(({ id }) => String(id) === chosen) ?? views.at(-1);
  const field = query && (
    <SelectField
      label="View"
      value={String(view?.id)}
      choices={views.map(({ id, name }) => [String(id), name] as const)}
      onChange={setChosen}
    />
  );
  const addTo = async (id: number) => {
    if (!query || !view) throw new Error("choose a query and one of its views.");
    const params = { path: { id } };
    const { panels } = await answer(api.GET("/api/dashboards/{id}", { params }));
    const place = view.type === "counter" ? freePlace(panels, 3, 3) : freePlace(panels, 6, 5);
    const body = { query: query.id, visualization: view.id, ...place };
    return answer(api.POST("/api/dashboards/{id}/panels", { params, body }));
  };
  return { field, addTo };
}

export function AddPanel({
  dashboard,
  onClose,
}: {
  dashboard: Dashboard;
  onClose: () => void;
}): ReactNode {
  const [typed, setTyped] = useState("");
  const search = useSettled(typed.trim(), 200);
  const half = (kind: Kind) => ({
    ...shelfRead("queries", { kind, search }),
    placeholderData: keepPreviousData,
  });
  const own = useQuery(half(dashboard.kind));
  // The others are listed too, so that whoever looks for one learns why it cannot be added.
  const others = useQuery(half(dashboard.kind === "streaming" ? "ordinary" : "streaming"));
  const items = [...(own.data?.items ?? []), ...(others.data?.items ?? [])];
  const [chosen, setChosen] = useState("");
  const id = (items.find((item) => String(item.id) === chosen) ?? items[0])?.id;
  const query = useQuery({ ...queryRead(id ?? 0), enabled: id !== undefined });
  const { field, addTo } = useViewChoice(query.data);
  const add = useChange(() => addTo(dashboard.id), { showsError: true, then: onClose });
  return (
    <FormDialog
      title="Add panel"
      verb="Add"
      change={add}
      onSubmit={() => add.mutate()}
      onClose={onClose}
    >
      <div className="field">
        <SearchBox label="Search queries" value={typed} onChange={setTyped} />
      </div>
      <Loaded read={own}>
        {({ total, items: shown }) =>
          items.length === 0 ? (
            <Empty title="No queries found">A panel shows one view of a saved query.</Empty>
          ) : (
            <SelectField
              label="Query"
              hint={total > shown.length && "These are the latest. Search for others."}
              value={String(id)}
              choices={items.map(
                ({ id: value, name, kind }) =>
                  [String(value), kind === dashboard.kind ? name : `${name} (${kind})`] as const,
              )}
              onChange={setChosen}
            />
          )
        }
      </Loaded>
      <Problem error={query.error} />
      {field}
    </FormDialog>
  );
}

export function AddToDashboard({
  query,
  onClose,
}: {
  query: Query;
  onClose: () => void;
}): ReactNode {
  const { kind } = query;
  const navigate = useNavigate();
  const read = useQuery(shelfRead("dashboards", { kind, limit: 1000 }));
  const own = read.data?.items.filter((item) => item.may_change) ?? [];
  const [chosen, setChosen] = useState<string>();
  const [name, setName] = useState("");
  const target = chosen ?? String(own[0]?.id ?? "new");
  const { field, addTo } = useViewChoice(query);
  const create = async () =>
    (await answer(api.POST("/api/dashboards", { body: { kind, name } }))).id;
  const add = useChange(async () => addTo(target === "new" ? await create() : Number(target)), {
    showsError: true,
    then: ({ id }) => void navigate(`/dashboards/${id}`),
  });
  return (
    <FormDialog
      title="Add to dashboard"
      verb="Add"
      change={add}
      onSubmit={() => add.mutate()}
      onClose={onClose}
    >
      {field}
      <Loaded read={read}>
        {() => (
          <>
            <SelectField
              label="Dashboard"
              hint="A dashboard shows streams or ordinary queries, never both."
              value={target}
              choices={[
                ...own.map((item) => [String(item.id), item.name] as const),
                ["new", "A new one"],
              ]}
              onChange={setChosen}
            />
            {target === "new" && (
              <TextField label="Name" value={name} onChange={setName} required />
            )}
          </>
        )}
      </Loaded>
    </FormDialog>
  );
}
