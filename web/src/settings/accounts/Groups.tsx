import { useQuery } from "@tanstack/react-query";
import { KeyRound, Plus, Users } from "lucide-react";
import type { ReactNode } from "react";
import { answer, api, type Schemas } from "../../api/client";
import { counted } from "../../format";
import { Badge } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Confirm, useDialog } from "../../ui/Confirm";
import { Page } from "../../ui/Page";
import { PagedList } from "../../ui/PagedList";
import { Empty, Loaded } from "../../ui/States";
import { Names } from "../parts";
import { groupsRead } from "../reads";
import { GroupDialog } from "./GroupDialog";

function GrantedProfiles({ profiles, remote_profiles }: Schemas["Group"]): ReactNode {
  return (
    <div className="row names">
      <Names names={profiles} none={remote_profiles.length > 0 ? "" : "None"} />
      {remote_profiles.map((name) => (
        <Badge key={name} tone="warning">
          <KeyRound />
          credentials of {name}
        </Badge>
      ))}
    </div>
  );
}

export function Groups(): ReactNode {
  const read = useQuery(groupsRead);
  const [dialog, open, close] = useDialog();
  const remove = ({ name: group, members }: Schemas["Group"]) =>
    open(
      <Confirm
        title={`Remove ${group}?`}
        verb="Remove"
        says={`Removed the group ${group}.`}
        request={() => answer(api.DELETE("/api/groups/{group}", { params: { path: { group } } }))}
        onClose={close}
      >
        <p>
          It has {counted(members.length, "member")}. They keep their accounts, and lose what only
          this group grants.
        </p>
      </Confirm>,
    );
  return (
    <Page
      title="Groups"
      about="A group grants its members permissions, profiles and lake namespaces."
      actions={
        <Button look="primary" icon={Plus} onClick={() => open(<GroupDialog onClose={close} />)}>
          New group
        </Button>
      }
    >
      <Loaded read={read}>
        {(groups) => (
          <PagedList
            label="Groups"
            items={groups}
            keyOf={(group) => group.name}
            columns={[
              { title: "Name", cell: ({ name }) => <span className="strong">{name}</span> },
              { title: "Members", cell: ({ members }) => <Names names={members} none="Nobody" /> },
              {
                title: "Permissions",
                cell: ({ permissions }) => <Names names={permissions} none="None" />,
              },
              { title: "Profiles", cell: (group) => <GrantedProfiles {...group} /> },
              {
                title: "Namespaces",
                cell: ({ namespaces }) => <Names names={namespaces} none="None" />,
              },
              {
                title: "Actions",
                kind: "actions",
                cell: (group) => (
                  <>
                    <Button onClick={() => open(<GroupDialog group={group} onClose={close} />)}>
                      Edit
                    </Button>
                    <Button onClick={() => remove(group)}>Remove</Button>
                  </>
                ),
              },
            ]}
            empty={
              <Empty icon={Users} title="No groups yet">
                Until one grants a profile or a namespace, only administrators can query anything.
              </Empty>
            }
          />
        )}
      </Loaded>
      {dialog}
    </Page>
  );
}
