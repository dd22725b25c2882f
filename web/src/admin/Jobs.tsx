import { useQuery } from "@tanstack/react-query";
import { CalendarClock } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { Page } from "../ui/Page";
import { PagedList } from "../ui/PagedList";
import { Empty, Loaded } from "../ui/States";
import { Ago } from "../ui/time";
import { jobsRead } from "./reads";
import { StatusCell, Switch } from "./supervised";

export function Jobs(): ReactNode {
  const read = useQuery(jobsRead);
  return (
    <Page title="Jobs" about="Scripts and notebooks that the server runs on a schedule.">
      <Loaded read={read}>
        {(jobs) => (
          <PagedList
            label="Jobs"
            items={jobs}
            keyOf={(job) => job.id}
            columns={[
              { title: "Name", cell: ({ id, name }) => <Link to={String(id)}>{name}</Link> },
              { title: "State", cell: (job) => <StatusCell {...job} /> },
              { title: "Schedule", cell: ({ schedule }) => <code>{schedule}</code> },
              {
                title: "Last run",
                kind: "narrow",
                cell: ({ last_run }) => (last_run ? <Ago time={last_run} /> : "Never"),
              },
              {
                title: "Next run",
                kind: "narrow",
                cell: ({ next_run }) => (next_run ? <Ago time={next_run} /> : "None"),
              },
              {
                title: "Actions",
                kind: "actions",
                cell: (job) => <Switch kind="jobs" name={job.name} item={job} />,
              },
            ]}
            empty={
              <Empty icon={CalendarClock} title="No jobs yet">
                Jobs are added on the server’s machine, with{" "}
                <code>streammill job add NAME FILE --every 1h</code>
              </Empty>
            }
          />
        )}
      </Loaded>
    </Page>
  );
}
