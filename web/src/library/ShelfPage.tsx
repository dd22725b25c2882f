import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import { useState, type ReactNode } from "react";
import { Link, useNavigate, useSearchParams } from "react-router";
import { Button } from "../ui/Button";
import { SearchBox } from "../ui/Fields";
import { List } from "../ui/List";
import { Page, PageTabs } from "../ui/Page";
import { Pager } from "../ui/Pager";
import { Empty, Loaded } from "../ui/States";
import { Ago, useSettled } from "../ui/time";
import { Chips, Favorite } from "./ItemControls";
import { NewDashboard } from "./NewDashboard";
import { listOf, nounOf, shelfRead, views, type Item, type Kind, type Shelf } from "./shelves";

const pageSize = 50;
type View = keyof typeof views;

interface Props {
  shelf: Shelf;
  kind: Kind;
}

function titleOf({ shelf, kind }: Props): string {
  return `${kind === "streaming" ? "Streaming " : ""}${shelf === "queries" ? "Queries" : "Dashboards"}`;
}

function Nothing({ shelf, kind, view, search }: Props & { view: View; search: string }): ReactNode {
  if (search) return <Empty title="Nothing matches">Try fewer or other words.</Empty>;
  const all = {
    streaming: "They show the last minutes of topics, while somebody is watching.",
    ordinary: "They show the tables that have been landed in the lake.",
  }[kind];
  const advice = {
    all,
    favorites: `Star a ${nounOf(shelf)} to find it here.`,
    mine: "Those that you make are listed here.",
    archived: `An archived ${nounOf(shelf)} is listed only here.`,
  }[view];
  return <Empty title={`No ${titleOf({ shelf, kind }).toLowerCase()} here yet`}>{advice}</Empty>;
}

function Items({
  shelf,
  items,
  empty,
}: {
  shelf: Shelf;
  items: Item[];
  empty: ReactNode;
}): ReactNode {
  const name = (item: Item) => (
    <div className="listed-item">
      <Favorite shelf={shelf} item={item} />
      <div className="grow">
        <div className="row">
          <Link to={`/${shelf}/${item.id}`}>{item.name}</Link>
          <Chips kind={item.kind} archived={item.archived} />
        </div>
        {item.description && <p className="hint">{item.description}</p>}
      </div>
    </div>
  );
  return (
    <List
      label={shelf}
      items={items}
      keyOf={(item) => item.id}
      empty={empty}
      columns={[
        { title: "Name", cell: name },
        { title: "Owner", kind: "narrow", cell: (item) => item.owner ?? "(removed)" },
        { title: "Changed", kind: "narrow", cell: (item) => <Ago time={item.updated} /> },
      ]}
    />
  );
}

/** One half of the queries or of the dashboards. */
export function ShelfPage({ shelf, kind }: Props): ReactNode {
  const navigate = useNavigate();
  const [parameters, setParameters] = useSearchParams();
  const view = (Object.keys(views).find((v) => v === parameters.get("view")) ?? "all") as View;
  const [typed, setTyped] = useState("");
  const [creating, setCreating] = useState(false);
  const search = useSettled(typed.trim(), 200);
  // Another view or search begins at its first page.
  const [turned, setTurned] = useState({ view, search, page: 0 });
  const page = turned.view === view && turned.search === search ? turned.page : 0;
  const read = useQuery({
    ...shelfRead(shelf, { kind, view, search, offset: page * pageSize, limit: pageSize }),
    placeholderData: keepPreviousData,
  });
  const create = () =>
    shelf === "queries" ? void navigate(`/queries/new?kind=${kind}`) : setCreating(true);
  return (
    <Page
      title={titleOf({ shelf, kind })}
      actions={
        <Button icon={Plus} onClick={create}>
          New {kind === "streaming" && "streaming"} {nounOf(shelf)}
        </Button>
      }
    >
      <PageTabs
        label="Kind"
        tabs={(["streaming", "ordinary"] as const).map((each) => [
          listOf(shelf, each),
          titleOf({ shelf, kind: each }),
        ])}
      />
      <div className="row spread">
        <div className="segments" role="group" aria-label="View">
          {Object.entries(views).map(([name, words]) => (
            <Button
              key={name}
              look="quiet"
              aria-pressed={name === view}
              onClick={() => setParameters(name === "all" ? {} : { view: name })}
            >
              {words}
            </Button>
          ))}
        </div>
        <SearchBox label={`Search ${shelf}`} value={typed} onChange={setTyped} />
      </div>
      <Loaded read={read}>
        {({ items }) => (
          <Items
            shelf={shelf}
            items={items}
            empty={<Nothing shelf={shelf} kind={kind} view={view} search={search} />}
          />
        )}
      </Loaded>
      {read.data && (
        <Pager
          label={shelf}
          page={page}
          onTurn={(to) => setTurned({ view, search, page: to })}
          size={pageSize}
          total={read.data.total}
        />
      )}
      {creating && <NewDashboard kind={kind} onClose={() => setCreating(false)} />}
    </Page>
  );
}
