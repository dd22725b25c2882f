// What to say where there are no topics to show.
import type { ReactNode } from "react";
import { Link } from "react-router";
import { useIdentity } from "../app/identity";
import { Empty } from "../ui/States";

export const sourcesOf = (profile: string) =>
  `/settings/sources?${new URLSearchParams({ profile })}`;

export function NoProfiles(): ReactNode {
  return (
    <Empty title="No clusters">
      {useIdentity().admin ? (
        <>
          Add one under <Link to="/settings/profiles">Profiles</Link>.
        </>
      ) : (
        "Ask an administrator for access to one."
      )}
    </Empty>
  );
}

export function NoTopics({ profile }: { profile: string }): ReactNode {
  return (
    <Empty title="No topics are enabled">
      {useIdentity().manage_streams ? (
        <>
          Choose some under <Link to={sourcesOf(profile)}>Streaming Data Sources</Link>.
        </>
      ) : (
        "Ask somebody with manage_streams to enable one."
      )}
    </Empty>
  );
}
