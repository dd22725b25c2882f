import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { CircleCheck, Compass, Table2 } from "lucide-react";
import { useState, type ReactNode } from "react";
import { useParams } from "react-router";
import { answer, api, type Schemas } from "../api/client";
import { tableRead, tablesRead } from "../api/reads";
import { counted, formatBytes, formatCount, formatTime, sentence } from "../format";
import { ResultTable } from "../results/ResultTable";
import { Figures, Part } from "../settings/parts";
import { Badge } from "../ui/Badge";
import { SelectField } from "../ui/Fields";
import { Notice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { PagedList } from "../ui/PagedList";
import { Empty, Loaded } from "../ui/States";
import { Ago } from "../ui/time";
import { pipelinesRead } from "./reads";
import { Back, lagOf, Log, nameOf, Status, Switch } from "./supervised";

interface TableName {
  namespace: string;
  table: string;
}

const mostRejects = 1000;
/** The lake may be far away, so it is asked less often than the server. */
const lakePace = { refetchInterval: 5000 };

function Versions({ namespace, table }: TableName): ReactNode {
  const read = useQuery({ ...tableRead(namespace, table), ...lakePace });
  const { data } = read;
  const known = (count: number | null) => (count === null ? "Unknown" : formatCount(count));
  return (
    <Part
      title="Versions"
      about={
        data && `${data.table} has ${counted(data.files, "file")}, ${formatBytes(data.bytes)}.`
      }
    >
      <Loaded read={read}>
        {({ versions }) => (
          <PagedList
            label="Versions"
            size={8}
            items={versions.toSorted((one, other) => other.version - one.version)}
            keyOf={(version) => version.snapshot_id}
            columns={[
              {
                title: "Version",
                cell: ({ version, current }) => (
                  <div className="row">
                    <span className="strong">{version}</span>
                    {current && <Badge tone="info">Current</Badge>}
                  </div>
                ),
              },
              { title: "Time", cell: ({ time }) => formatTime(time) },
              { title: "Operation", cell: ({ operation }) => operation },
              { title: "Snapshot", cell: ({ snapshot_id }) => <code>{snapshot_id}</code> },
              { title: "Added", kind: "number", cell: ({ rows_added }) => known(rows_added) },
              { title: "Rows", kind: "number", cell: ({ rows }) => known(rows) },
            ]}
            empty={<Empty icon={Table2} title="It has no version yet" />}
          />
        )}
      </Loaded>
    </Part>
  );
}

/** Why a message was rejected, and what it held, matter more than where it was. */
function causeFirst(result: Schemas["Result"]): Schemas["Result"] {
  const columns = result.columns ?? [];
  const isCause = (at: number) => /^_sm_(error|value)$/.test(columns[at]?.name ?? "");
  const reorder = <Cell,>(cells: Cell[]) => [
    ...cells.filter((_, at) => isCause(at)),
    ...cells.filter((_, at) => !isCause(at)),
  ];
  return { ...result, columns: reorder(columns), rows: result.rows?.map(reorder) ?? null };
}

function Rejects({ rejected, ...path }: TableName & { rejected: number }): ReactNode {
  const read = useQuery({
    // Read again when there are more, for as long as that can change the oldest.
    queryKey: ["rejects", path, Math.min(rejected, mostRejects + 1)],
    select: causeFirst,
    queryFn: () =>
      answer(
        api.GET("/api/lake/tables/{namespace}/{table}/rejects", {
          params: { path, query: { limit: mostRejects } },
        }),
      ),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  return (
    <Part title="Rejects" about="Messages that could not land, oldest first.">
      <Loaded read={read}>
        {(result) =>
          result.rows?.length ? (
            <>
              {result.truncated && (
                <Notice>
                  These are the oldest {formatCount(mostRejects)}. Query {path.namespace}.
                  {path.table}_rejected for them all.
                </Notice>
              )}
              <div className="card flush rejects">
                <ResultTable label="Rejected messages" result={result} />
              </div>
            </>
          ) : (
            <div className="card">
              <Empty icon={CircleCheck} title="Nothing is rejected" />
            </div>
          )
        }
      </Loaded>
    </Part>
  );
}

function Tables({ pipeline }: { pipeline: Schemas["Pipeline"] }): ReactNode {
  const [name, setName] = useState(pipeline.tables[0] ?? "");
  const read = useQuery({ ...tablesRead, ...lakePace });
  return (
    <>
      {pipeline.tables.length > 1 && (
        <div className="row toolbar">
          <SelectField label="Table" choices={pipeline.tables} value={name} onChange={setName} />
        </div>
      )}
      <Loaded read={read}>
        {(tables) => {
          const find = (sought: string) =>
            tables.find((table) => `${table.namespace}.${table.name}` === sought);
          const dot = name.lastIndexOf(".");
          const path = { namespace: name.slice(0, dot), table: name.slice(dot + 1) };
          return (
            <div key={name} className="stack">
              {find(name) ? (
                <Versions {...path} />
              ) : (
                <div className="card">
                  <Empty icon={Table2} title={`Nothing has landed in ${name} yet`} />
                </div>
              )}
              {(find(name) ?? find(`${name}_rejected`)) && (
                <Rejects {...path} rejected={pipeline.rejected} />
              )}
            </div>
          );
        }}
      </Loaded>
    </>
  );
}

export function Pipeline(): ReactNode {
  const id = Number(useParams().id);
  const read = useQuery(pipelinesRead);
  const pipeline = read.data?.find((each) => each.id === id);
  if (!pipeline) {
    return (
      <Page title="Pipeline" before={<Back to="pipelines" />}>
        <Loaded read={read}>
          {() => <Empty icon={Compass} title="There is no such pipeline" />}
        </Loaded>
      </Page>
    );
  }
  const { error, last_commit, gaps } = pipeline;
  return (
    <Page
      title={nameOf(pipeline)}
      before={<Back to="pipelines" />}
      beside={<Status state={pipeline.state} />}
      about={`Lands ${pipeline.topic} in ${pipeline.tables.join(", ")}.`}
      actions={<Switch kind="pipelines" name={nameOf(pipeline)} item={pipeline} />}
    >
      <Loaded read={read}>
        {() => (
          <div className="card">
            <Figures
              figures={[
                ["Lag", lagOf(pipeline)],
                ["Last commit", last_commit ? <Ago time={last_commit} /> : "Never"],
                ["Messages", formatCount(pipeline.messages)],
                ["Rows", formatCount(pipeline.rows)],
                ["Rejected", formatCount(pipeline.rejected)],
                ["Rescued", formatCount(pipeline.rescued)],
                ["Restarts", formatCount(pipeline.restarts)],
              ]}
            />
          </div>
        )}
      </Loaded>
      {error && (
        <Notice tone="danger">
          <p className="keep-lines">{sentence(error)}</p>
        </Notice>
      )}
      {gaps > 0 && (
        <Notice tone="warning">
          It has skipped {counted(gaps, "gap")}, where the broker had lost messages.
        </Notice>
      )}
      {pipeline.tables.length > 0 && <Tables key={id} pipeline={pipeline} />}
      <Log
        title="Log"
        id={`pipeline ${id}`}
        fetch={(query) =>
          answer(api.GET("/api/pipelines/{id}/log", { params: { path: { id }, query } }))
        }
      />
    </Page>
  );
}
