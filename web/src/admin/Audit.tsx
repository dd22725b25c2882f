import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { ScrollText } from "lucide-react";
import { useId, useState, type ReactNode } from "react";
import { answer, api } from "../api/client";
import { formatTime } from "../format";
import { usersRead } from "../settings/reads";
import { Button } from "../ui/Button";
import { TextField } from "../ui/Fields";
import { List } from "../ui/List";
import { Page } from "../ui/Page";
import { Empty, Loaded } from "../ui/States";
import { useSettled } from "../ui/time";
import { keptFresh } from "./reads";

const pageSize = 50;
/** Each stands for all the actions that begin with it. */
const families =
  "dashboards groups jobs pipelines profiles queries remote secrets session streams tokens topics users".split(
    " ",
  );

interface FilterProps {
  label: string;
  placeholder: string;
  suggestions: string[];
  value: string;
  onChange: (value: string) => void;
}

function Filter({ suggestions, ...field }: FilterProps): ReactNode {
  const id = useId();
  return (
    <>
      <TextField type="search" list={id} maxLength={100} autoCapitalize="none" {...field} />
      <datalist id={id}>
        {[...new Set(suggestions)].sort().map((suggestion) => (
          <option key={suggestion} value={suggestion} />
        ))}
      </datalist>
    </>
  );
}

export function Audit(): ReactNode {
  const [typed, setTyped] = useState({ actor: "", action: "" });
  const filter = useSettled(typed, 300);
  // Where each page after the first begins. Another filter begins again.
  const [paging, setPaging] = useState({ filter, starts: [] as number[] });
  const starts = paging.filter === filter ? paging.starts : [];
  const query = {
    actor: filter.actor.trim() || undefined,
    action: filter.action.trim() || undefined,
    before: starts.at(-1),
    // One more, to know whether there is another page.
    limit: pageSize + 1,
  };
  const read = useQuery({
    queryKey: ["audit", query],
    queryFn: () => answer(api.GET("/api/audit", { params: { query } })),
    placeholderData: keepPreviousData,
    ...keptFresh,
  });
  const people = useQuery(usersRead).data ?? [];
  const older = read.data?.[pageSize] && read.data[pageSize - 1]?.id;
  const turn = (to: number[]) => {
    if (!read.isPlaceholderData) setPaging({ filter, starts: to });
  };
  return (
    <Page title="Audit log" about="Who changed or started what, newest first.">
      <div className="row toolbar">
        <Filter
          label="Person"
          placeholder="Anybody"
          suggestions={people.map(({ name }) => name)}
          value={typed.actor}
          onChange={(actor) => setTyped({ ...typed, actor })}
        />
        <Filter
          label="Action"
          placeholder="Any"
          suggestions={[...families, ...(read.data ?? []).map(({ action }) => action)]}
          value={typed.action}
          onChange={(action) => setTyped({ ...typed, action })}
        />
      </div>
      <Loaded read={read}>
        {(entries) => (
          <List
            label="Audit log"
            items={entries.slice(0, pageSize)}
            keyOf={(entry) => entry.id}
            columns={[
              { title: "Time", kind: "narrow", cell: ({ time }) => formatTime(time) },
              {
                title: "Person",
                kind: "narrow",
                cell: ({ actor }) => actor && <span className="strong">{actor}</span>,
              },
              { title: "From", kind: "narrow", cell: ({ address }) => address },
              { title: "Action", kind: "narrow", cell: ({ action }) => <code>{action}</code> },
              {
                title: "Target",
                cell: ({ target, detail }) =>
                  (target || detail) && (
                    <>
                      {target} <code className="hint">{detail}</code>
                    </>
                  ),
              },
            ]}
            empty={
              <Empty icon={ScrollText} title="No entry matches">
                Give a person’s whole name, and a whole action or the word before its dot.
              </Empty>
            }
          />
        )}
      </Loaded>
      {(starts.length > 0 || older !== undefined) && (
        <nav className="row" aria-label="Pages of the audit log">
          <p className="grow muted">Page {starts.length + 1}</p>
          <Button disabled={starts.length === 0} onClick={() => turn(starts.slice(0, -1))}>
            Newer
          </Button>
          <Button disabled={!older} onClick={() => turn(older ? [...starts, older] : starts)}>
            Older
          </Button>
        </nav>
      )}
    </Page>
  );
}
