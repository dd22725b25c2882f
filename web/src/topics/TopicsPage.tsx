import { useQuery } from "@tanstack/react-query";
import { Code, Radio, RefreshCw } from "lucide-react";
import { useState, type ReactNode } from "react";
import { Link, useSearchParams } from "react-router";
import { answer, api, type Schemas } from "../api/client";
import { profilesRead, topicsRead } from "../api/reads";
import { formatCount, sentence } from "../format";
import { tableOf } from "../results/values";
import { Button } from "../ui/Button";
import { Copyable } from "../ui/Copy";
import { SearchBox, SelectField } from "../ui/Fields";
import { matching } from "../ui/matching";
import { Notice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { Empty, Loaded } from "../ui/States";
import { Message } from "./Message";
import { NoProfiles, NoTopics } from "./Nothing";
import "./topics.css";

const searchOf = (parameters: Record<string, string>) =>
  `?${new URLSearchParams(parameters).toString()}`;

function MessageList({ messages }: { messages: Schemas["Messages"] }): ReactNode {
  const { columns, rows } = tableOf(messages);
  return (
    <>
      {messages.warnings.map((warning) => (
        <Notice key={warning} tone="warning">
          {sentence(warning)}
        </Notice>
      ))}
      <div className="card flush">
        {rows.length === 0 ? (
          <Empty title="This topic has no messages" />
        ) : (
          <>
            <div className="message heading" aria-hidden>
              <span />
              <span>Time (UTC)</span>
              <span>Partition:offset</span>
              <span>Key</span>
              <span>Value</span>
            </div>
            <ol className="messages" aria-label="Messages, newest first">
              {rows.map((row, index) => (
                <Message key={index} columns={columns} row={row} />
              ))}
            </ol>
          </>
        )}
      </div>
    </>
  );
}

function Browser({ profile, topic }: { profile: string; topic: string }): ReactNode {
  const [limit, setLimit] = useState(50);
  const [showsPython, setShowsPython] = useState(false);
  const read = useQuery({
    queryKey: ["messages", profile, topic, limit],
    queryFn: () =>
      answer(
        api.GET("/api/profiles/{profile}/topics/{topic}/messages", {
          params: { path: { profile, topic }, query: { limit } },
        }),
      ),
    gcTime: 0,
    meta: { runsSql: true },
  });
  return (
    <div className="stack">
      <div className="row">
        <h2 className="topic-name">{topic}</h2>
        <select
          aria-label="How many messages"
          value={limit}
          onChange={(event) => setLimit(Number(event.target.value))}
        >
          {[10, 50, 200, 1000].map((count) => (
            <option key={count} value={count}>
              Newest {formatCount(count)}
            </option>
          ))}
        </select>
        <Button icon={RefreshCw} busy={read.isFetching} onClick={() => void read.refetch()}>
          Refresh
        </Button>
        <Button
          icon={Code}
          aria-expanded={showsPython}
          onClick={() => setShowsPython(!showsPython)}
        >
          Python
        </Button>
        <Link className="button" to={`/queries/new${searchOf({ profile, topic })}`}>
          <Radio />
          Query it live
        </Link>
      </div>
      {showsPython && read.data && (
        <Copyable text={read.data.python.trim()} label="Copy the Python" />
      )}
      <Loaded read={read}>
        {(messages) => <MessageList key={read.dataUpdatedAt} messages={messages} />}
      </Loaded>
    </div>
  );
}

function Cluster({ profiles }: { profiles: string[] }): ReactNode {
  const [parameters, setParameters] = useSearchParams();
  const [search, setSearch] = useState("");
  const profile = parameters.get("profile") ?? profiles[0] ?? "";
  const read = useQuery(topicsRead(profile));
  const names = read.data?.map(({ name }) => name) ?? [];
  const topic = parameters.get("topic") ?? names[0];
  const found = matching(names, search, (name) => name);
  return (
    <div className="with-side">
      <nav className="card side" aria-label="Enabled topics">
        <SelectField
          label="Profile"
          value={profile}
          choices={[...new Set([...profiles, profile])]}
          onChange={(name) => setParameters({ profile: name })}
        />
        <SearchBox label="Search topics" value={search} onChange={setSearch} />
        {search && found.length === 0 && <Empty title="Nothing matches" />}
        <ul className="sources">
          {found.map((name) => (
            <li key={name}>
              <Link
                className="entry"
                to={searchOf({ profile, topic: name })}
                aria-current={name === topic}
              >
                <span title={name}>{name}</span>
              </Link>
            </li>
          ))}
        </ul>
      </nav>
      <Loaded read={read}>
        {() =>
          topic === undefined ? (
            <NoTopics profile={profile} />
          ) : (
            <Browser key={`${profile}/${topic}`} profile={profile} topic={topic} />
          )
        }
      </Loaded>
    </div>
  );
}

export function Component(): ReactNode {
  return (
    <Page title="Topics" className="full" about="The newest messages. Reading them takes no slot.">
      <Loaded read={useQuery(profilesRead)}>
        {(profiles) =>
          profiles.length === 0 ? (
            <NoProfiles />
          ) : (
            <Cluster profiles={profiles.map((p) => p.name)} />
          )
        }
      </Loaded>
    </Page>
  );
}
