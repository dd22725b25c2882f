import { useQuery } from "@tanstack/react-query";
import { CalendarClock, Compass } from "lucide-react";
import { useState, type ReactNode } from "react";
import { useParams } from "react-router";
import { answer, api, type Schemas } from "../api/client";
import { formatDuration, formatTime, sentence } from "../format";
import { Figures, Part } from "../settings/parts";
import { Button } from "../ui/Button";
import { Notice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { PagedList } from "../ui/PagedList";
import { Empty, Loaded } from "../ui/States";
import { Ago } from "../ui/time";
import { jobsRead, keptFresh } from "./reads";
import { Back, Log, Status, Switch } from "./supervised";

function lengthOf({ started, ended }: Schemas["Run"]): string | null {
  return ended && formatDuration((Date.parse(ended) - Date.parse(started)) / 1000);
}

/** The log is the newest run's, until another is chosen. */
function Runs({ id }: { id: number }): ReactNode {
  const read = useQuery({
    queryKey: ["runs", id],
    queryFn: () => answer(api.GET("/api/jobs/{id}/runs", { params: { path: { id } } })),
    ...keptFresh,
  });
  const [chosen, setChosen] = useState<number>();
  const number = (read.data?.find((run) => run.number === chosen) ?? read.data?.[0])?.number;
  return (
    <>
      <Part title="Runs">
        <Loaded read={read}>
          {(runs) => (
            <PagedList
              label="Runs"
              size={5}
              items={runs}
              keyOf={(run) => run.number}
              columns={[
                { title: "Run", cell: (run) => <span className="strong">Run {run.number}</span> },
                {
                  title: "Outcome",
                  cell: ({ outcome, error }) => (
                    <>
                      <Status state={outcome} />
                      {error && <p className="failure">{sentence(error)}</p>}
                    </>
                  ),
                },
                { title: "Started", cell: ({ started }) => formatTime(started) },
                { title: "By", cell: ({ scheduled }) => (scheduled ? "The schedule" : "A person") },
                { title: "Took", kind: "number", cell: lengthOf },
                { title: "Exit code", kind: "number", cell: ({ exit_code }) => exit_code },
                {
                  title: "Actions",
                  kind: "actions",
                  cell: (run) => (
                    <Button
                      look={run.number === number ? "primary" : "plain"}
                      aria-pressed={run.number === number}
                      onClick={() => setChosen(run.number)}
                    >
                      Log
                    </Button>
                  ),
                },
              ]}
              empty={<Empty icon={CalendarClock} title="It has not run yet" />}
            />
          )}
        </Loaded>
      </Part>
      {number !== undefined && (
        <Log
          key={number}
          title={`Log of run ${number}`}
          id={`job ${id} ${number}`}
          fetch={(query) =>
            answer(
              api.GET("/api/jobs/{id}/runs/{number}/log", {
                params: { path: { id, number }, query },
              }),
            )
          }
        />
      )}
    </>
  );
}

export function Job(): ReactNode {
  const id = Number(useParams().id);
  const read = useQuery(jobsRead);
  const job = read.data?.find((each) => each.id === id);
  if (!job) {
    return (
      <Page title="Job" before={<Back to="jobs" />}>
        <Loaded read={read}>{() => <Empty icon={Compass} title="There is no such job" />}</Loaded>
      </Page>
    );
  }
  const { name, error, last_run, next_run } = job;
  return (
    <Page
      title={name}
      before={<Back to="jobs" />}
      beside={<Status state={job.state} />}
      about={<code>{job.file}</code>}
      actions={<Switch kind="jobs" name={name} item={job} />}
    >
      <Loaded read={read}>
        {() => (
          <div className="card">
            <Figures
              figures={[
                ["Schedule", job.schedule],
                ["Last run", last_run ? <Ago time={last_run} /> : "Never"],
                ["Next run", next_run ? <Ago time={next_run} /> : "None"],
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
      <Runs key={id} id={id} />
    </Page>
  );
}
