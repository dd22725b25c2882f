import { useQuery } from "@tanstack/react-query";
import { Workflow } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { formatCount } from "../format";
import { Badge } from "../ui/Badge";
import { Page } from "../ui/Page";
import { PagedList } from "../ui/PagedList";
import { Empty, Loaded } from "../ui/States";
import { Ago } from "../ui/time";
import { pipelinesRead } from "./reads";
import { lagOf, nameOf, StatusCell, Switch } from "./supervised";

export function Pipelines(): ReactNode {
  const read = useQuery(pipelinesRead);
  return (
    <Page
      title="Pipelines"
      about="Each lands a topic in lake tables. The server keeps them running."
    >
      <Loaded read={read}>
        {(pipelines) => (
          <PagedList
            label="Pipelines"
            items={pipelines}
            keyOf={(pipeline) => pipeline.id}
            columns={[
              {
                title: "Name",
                cell: (pipeline) => (
                  <>
                    <Link to={String(pipeline.id)}>{nameOf(pipeline)}</Link>{" "}
                    <span className="hint">
                      {pipeline.topic} → {pipeline.tables.join(", ")}
                    </span>
                  </>
                ),
              },
              { title: "State", cell: (pipeline) => <StatusCell {...pipeline} /> },
              { title: "Lag", kind: "number", cell: lagOf },
              { title: "Rows", kind: "number", cell: ({ rows }) => formatCount(rows) },
              {
                title: "Rejects",
                kind: "number",
                cell: ({ rejected }) =>
                  rejected > 0 ? <Badge tone="warning">{formatCount(rejected)}</Badge> : "0",
              },
              {
                title: "Last commit",
                kind: "narrow",
                cell: ({ last_commit }) => (last_commit ? <Ago time={last_commit} /> : "Never"),
              },
              {
                title: "Actions",
                kind: "actions",
                cell: (item) => <Switch kind="pipelines" name={nameOf(item)} item={item} />,
              },
            ]}
            empty={
              <Empty icon={Workflow} title="No pipelines yet">
                Code is registered on the server’s machine, with{" "}
                <code>streammill fn register FILE.py</code>
              </Empty>
            }
          />
        )}
      </Loaded>
    </Page>
  );
}
