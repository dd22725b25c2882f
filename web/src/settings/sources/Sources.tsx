import { useQuery, type UseQueryResult } from "@tanstack/react-query";
import { RefreshCw, Server } from "lucide-react";
import { useState, type ReactNode } from "react";
import { Link, useSearchParams } from "react-router";
import { answer, api, type Schemas } from "../../api/client";
import { profilesRead, topicsRead } from "../../api/reads";
import { useIdentity } from "../../app/identity";
import { counted, formatBytes, formatCount, formatRate } from "../../format";
import { Badge } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Confirm, useDialog } from "../../ui/Confirm";
import { Checkbox, SearchBox, SelectField } from "../../ui/Fields";
import { matching } from "../../ui/matching";
import { Problem } from "../../ui/Notice";
import { Page } from "../../ui/Page";
import { PagedList } from "../../ui/PagedList";
import { Empty, Loaded, Loading } from "../../ui/States";
import { readOnce } from "../parts";
import { TopicDialog } from "./TopicDialog";

interface Row {
  name: string;
  enabled?: Schemas["Topic"];
}

/** The enabled topics first. They are listed even when the cluster does not answer. */
function rowsOf(enabled: Schemas["Topic"][], available: { name: string }[]): Row[] {
  const names = new Set(enabled.map((topic) => topic.name));
  return [
    ...enabled.map((topic) => ({ name: topic.name, enabled: topic })),
    ...available.filter(({ name }) => !names.has(name)).map(({ name }) => ({ name })),
  ];
}

function Disable(props: { profile: string; topic: string; onClose: () => void }): ReactNode {
  const { onClose, ...path } = props;
  return (
    <Confirm
      title={`Disable ${path.topic}?`}
      verb="Disable"
      says={`Disabled ${path.topic}.`}
      request={() =>
        answer(api.DELETE("/api/profiles/{profile}/topics/{topic}", { params: { path } }))
      }
      onClose={onClose}
    >
      <p>
        Nobody can query it, and the queries and panels that use it stop working. Its window, pin,
        budgets and schema are dropped. The topic itself is left alone.
      </p>
    </Confirm>
  );
}

interface TopicsProps {
  profile: string;
  search: string;
  onlyEnabled: boolean;
  cluster: UseQueryResult<{ name: string }[]>;
}

function Topics({ profile, search, onlyEnabled, cluster }: TopicsProps): ReactNode {
  const read = useQuery(topicsRead(profile));
  const [dialog, open, close] = useDialog();
  const analyse = ({ name, enabled }: Row) =>
    open(<TopicDialog profile={profile} topic={name} enabled={enabled} onClose={close} />);
  const onCluster = cluster.data && new Set(cluster.data.map(({ name }) => name));
  const sought = search.trim();
  const empty = sought ? (
    <Empty
      title="No topic matches"
      action={
        !onlyEnabled &&
        !/^\.+$/.test(sought) && (
          <Button onClick={() => analyse({ name: sought })}>Try it by this name</Button>
        )
      }
    >
      {!onlyEnabled && "A cluster does not list everything: a NATS subject, for one."}
    </Empty>
  ) : (
    <Empty
      title={onlyEnabled || !onCluster ? "No topic is enabled" : "The cluster shows no topics"}
    />
  );
  return (
    <Loaded read={read}>
      {(topics) => (
        <>
          <Problem error={cluster.error} />
          {onCluster && (
            <p className="muted">
              {formatCount(topics.length)} enabled, of {counted(onCluster.size, "topic")} on the
              cluster.
            </p>
          )}
          {(topics.length > 0 || !cluster.isPending) && (
            <PagedList
              key={`${onlyEnabled} ${search}`}
              label="Topics"
              items={matching(
                rowsOf(topics, onlyEnabled ? [] : (cluster.data ?? [])),
                search,
                (row) => row.name,
              )}
              keyOf={(row) => row.name}
              columns={[
                { title: "Topic", cell: ({ name }) => <span className="strong">{name}</span> },
                {
                  title: "Status",
                  kind: "narrow",
                  cell: ({ enabled }) => (
                    <Badge tone={enabled ? "good" : "plain"} dot>
                      {enabled ? "Enabled" : "Off"}
                    </Badge>
                  ),
                },
                {
                  title: "Format",
                  kind: "narrow",
                  cell: ({ enabled }) => enabled?.settings.format,
                },
                {
                  title: "Budgets",
                  kind: "number",
                  cell: ({ enabled }) =>
                    enabled &&
                    `${counted(enabled.settings.row_budget ?? 0, "row")}, ${formatBytes(enabled.settings.byte_budget ?? 0)}`,
                },
                {
                  title: "Sampled above",
                  kind: "number",
                  cell: ({ enabled }) => enabled && formatRate(enabled.ceiling),
                },
                {
                  title: "Actions",
                  kind: "actions",
                  cell: (row) => (
                    <>
                      {row.enabled && (
                        <Button
                          onClick={() =>
                            open(<Disable profile={profile} topic={row.name} onClose={close} />)
                          }
                        >
                          Disable
                        </Button>
                      )}
                      <Button onClick={() => analyse(row)}>
                        {row.enabled ? "Edit" : "Analyse"}
                      </Button>
                    </>
                  ),
                },
              ]}
              empty={empty}
            />
          )}
          {cluster.isPending && <Loading text="Asking the cluster for its topics…" />}
          {dialog}
        </>
      )}
    </Loaded>
  );
}

function Cluster({ profiles }: { profiles: string[] }): ReactNode {
  const [parameters, setParameters] = useSearchParams();
  const profile = parameters.get("profile") ?? profiles[0] ?? "";
  const known = profiles.includes(profile);
  const [search, setSearch] = useState("");
  const [onlyEnabled, setOnlyEnabled] = useState(false);
  const cluster = useQuery({
    queryKey: ["available topics", profile],
    queryFn: ({ signal }) =>
      answer(
        api.GET("/api/profiles/{profile}/available-topics", {
          params: { path: { profile } },
          signal,
        }),
      ),
    enabled: known,
    ...readOnce,
  });
  return (
    <>
      <div className="row toolbar">
        <SelectField
          label="Profile"
          choices={known ? profiles : [[profile, "Choose one…"], ...profiles]}
          value={profile}
          onChange={(chosen) => setParameters({ profile: chosen })}
        />
        <SearchBox label="Search topics" value={search} onChange={setSearch} />
        <div className="grow">
          <Checkbox label="Only enabled" value={onlyEnabled} onChange={setOnlyEnabled} />
        </div>
        <Button
          icon={RefreshCw}
          busy={cluster.isFetching}
          disabled={!known}
          onClick={() => void cluster.refetch()}
        >
          Refresh
        </Button>
      </div>
      {known ? (
        <Topics key={profile} {...{ profile, search, onlyEnabled, cluster }} />
      ) : (
        <div className="card">
          <Empty icon={Server} title={`There is no profile '${profile}' that you may see`} />
        </div>
      )}
    </>
  );
}

export function Sources(): ReactNode {
  const read = useQuery(profilesRead);
  const { admin } = useIdentity();
  return (
    <Page
      title="Streaming Data Sources"
      about="A topic that is enabled here can be queried by everybody who is granted its profile."
    >
      <Loaded read={read}>
        {(profiles) =>
          profiles.length > 0 ? (
            <Cluster profiles={profiles.map(({ name }) => name)} />
          ) : (
            <div className="card">
              <Empty icon={Server} title="No clusters yet">
                {admin ? (
                  <Link to="/settings/profiles/new">Add a profile first.</Link>
                ) : (
                  "Ask an administrator to grant you a profile."
                )}
              </Empty>
            </div>
          )
        }
      </Loaded>
    </Page>
  );
}
