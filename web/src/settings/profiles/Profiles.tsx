import { useQuery } from "@tanstack/react-query";
import { Plus, Server } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useLocation, useNavigate } from "react-router";
import { answer, api } from "../../api/client";
import { profilesRead, topicsRead } from "../../api/reads";
import { counted } from "../../format";
import { sourcesOf } from "../../topics/Nothing";
import { Badge } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Confirm, useDialog } from "../../ui/Confirm";
import { Notice } from "../../ui/Notice";
import { Page } from "../../ui/Page";
import { PagedList } from "../../ui/PagedList";
import { Empty, Loaded } from "../../ui/States";
import { Names, readOnce } from "../parts";
import { groupsRead } from "../reads";
import { brokerNames } from "./brokers";

/** What the editor leaves for this page to say. */
export interface SavedNotes {
  name: string;
  isNew: boolean;
  moved: string[];
  warnings: string[];
}

function Saved({ name, isNew, moved, warnings }: SavedNotes): ReactNode {
  const notes = [...warnings, ...moved];
  return (
    <div role="status">
      <Notice tone={warnings.length > 0 ? "warning" : "good"}>
        <p>
          Saved the profile {name}.
          {isNew && (
            <>
              {" "}
              People can query it once you <Link to={sourcesOf(name)}>
                choose its topics
              </Link> and <Link to="/settings/groups">grant it to a group</Link>.
            </>
          )}
        </p>
        {notes.length > 0 && (
          <ul>
            {notes.map((note) => (
              <li key={note}>{note}</li>
            ))}
          </ul>
        )}
      </Notice>
    </div>
  );
}

function RemoveProfile({ profile, onClose }: { profile: string; onClose: () => void }): ReactNode {
  const read = useQuery({ ...topicsRead(profile), queryKey: ["dropped", profile], ...readOnce });
  const groups = useQuery(groupsRead).data?.filter((group) =>
    [...group.profiles, ...group.remote_profiles].includes(profile),
  );
  return (
    <Confirm
      title={`Remove ${profile}?`}
      verb="Remove"
      says={`Removed the profile ${profile}.`}
      request={() =>
        answer(api.DELETE("/api/profiles/{profile}", { params: { path: { profile } } }))
      }
      onClose={onClose}
    >
      <p>Its queries and dashboards stop working. The cluster is left alone. These go with it:</p>
      <Loaded read={read}>
        {(topics) => (
          <Notice tone="warning">
            <ul>
              <li>{counted(topics.length, "enabled topic")}, with windows and pins</li>
              {groups && <li>its grants to {counted(groups.length, "group")}</li>}
              <li>passwords that were moved out of it, unless something else uses them</li>
            </ul>
          </Notice>
        )}
      </Loaded>
    </Confirm>
  );
}

export function Profiles(): ReactNode {
  const read = useQuery(profilesRead);
  const groups = useQuery(groupsRead).data;
  const navigate = useNavigate();
  const saved = useLocation().state as SavedNotes | null;
  const [dialog, open, close] = useDialog();
  const grantedTo = (profile: string) =>
    groups?.filter((group) => group.profiles.includes(profile)).map((group) => group.name);
  return (
    <Page
      title="Profiles"
      about="A profile is a saved way to one cluster. Python and the command line share them."
      actions={
        <Button look="primary" icon={Plus} onClick={() => void navigate("new")}>
          New profile
        </Button>
      }
    >
      {saved && read.data?.some(({ name }) => name === saved.name) && <Saved {...saved} />}
      <Loaded read={read}>
        {(profiles) => (
          <PagedList
            label="Profiles"
            items={profiles}
            keyOf={(profile) => profile.name}
            columns={[
              { title: "Name", cell: ({ name }) => <Link to={`edit/${name}`}>{name}</Link> },
              {
                title: "Broker",
                kind: "narrow",
                cell: ({ type }) => <Badge tone="info">{brokerNames[type]}</Badge>,
              },
              { title: "Address", cell: ({ address }) => <code>{address}</code> },
              {
                title: "Granted to",
                cell({ name }) {
                  const names = grantedTo(name);
                  return names && <Names names={names} none="Administrators only" />;
                },
              },
              {
                title: "Actions",
                kind: "actions",
                cell: ({ name }) => (
                  <>
                    <Button onClick={() => void navigate(sourcesOf(name))}>Topics</Button>
                    <Button onClick={() => void navigate(`edit/${name}`)}>Edit</Button>
                    <Button onClick={() => open(<RemoveProfile profile={name} onClose={close} />)}>
                      Remove
                    </Button>
                  </>
                ),
              },
            ]}
            empty={
              <Empty icon={Server} title="No clusters yet">
                Add a profile for Kafka, Redpanda, Pulsar, NATS or Kinesis. Then choose which of its
                topics can be queried.
              </Empty>
            }
          />
        )}
      </Loaded>
      {dialog}
    </Page>
  );
}
