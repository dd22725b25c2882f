import { useQuery } from "@tanstack/react-query";
import { Ellipsis, KeyRound, Lock, Plus, Trash2, Users } from "lucide-react";
import { useState, type ReactNode } from "react";
import { answer, api, type Schemas } from "../../api/client";
import { useChange } from "../../api/useChange";
import { useIdentity } from "../../app/identity";
import { Badge } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Confirm, useDialog } from "../../ui/Confirm";
import { Dialog, FormDialog } from "../../ui/Dialog";
import { Checkbox, Checkboxes, SearchBox, TextField } from "../../ui/Fields";
import { matching } from "../../ui/matching";
import { Menu } from "../../ui/Menu";
import { Notice } from "../../ui/Notice";
import { Page } from "../../ui/Page";
import { PagedList } from "../../ui/PagedList";
import { Empty, Loaded } from "../../ui/States";
import { Ago } from "../../ui/time";
import { changesTo } from "../changes";
import { Names } from "../parts";
import { groupsRead, usersRead } from "../reads";
import { Tokens } from "./Tokens";

type User = Schemas["User"];

const newPassword = {
  type: "password",
  autoComplete: "new-password",
  hint: "At least 10 characters. They can change it under Your account.",
  required: true,
};

function changeUser(user: string, body: Partial<User> & { password?: string }): Promise<User> {
  return answer(api.PATCH("/api/users/{user}", { params: { path: { user } }, body }));
}

/** Changes `person`, or else adds one. */
function PersonDialog({ person, onClose }: { person?: User; onClose: () => void }): ReactNode {
  const isSelf = useIdentity().id === person?.id;
  const read = useQuery(groupsRead);
  const [name, setName] = useState(person?.name ?? "");
  const [password, setPassword] = useState("");
  const [admin, setAdmin] = useState(person?.admin ?? false);
  const [groups, setGroups] = useState(person?.groups ?? []);
  const save = useChange(
    () =>
      person
        ? changeUser(name, changesTo(person, { ...person, admin, groups }))
        : answer(api.POST("/api/users", { body: { name, password, admin, groups } })),
    { says: `Saved ${name}.`, then: onClose, showsError: true },
  );
  return (
    <FormDialog
      title={person ? `Edit ${name}` : "New person"}
      verb="Save"
      change={save}
      onSubmit={() => save.mutate()}
      onClose={onClose}
    >
      {!person && (
        <>
          <TextField
            label="Name"
            hint="What they sign in with. It may be an email address."
            value={name}
            onChange={(typed) => setName(typed.trim())}
            autoComplete="off"
            autoCapitalize="none"
            required
          />
          <TextField label="Password" value={password} onChange={setPassword} {...newPassword} />
        </>
      )}
      <Loaded read={read}>
        {(all) => (
          <Checkboxes
            label="Groups"
            choices={all.map((group) => group.name)}
            none="There are none yet. A person sees only what their groups are granted."
            value={groups}
            onChange={setGroups}
          />
        )}
      </Loaded>
      <Checkbox
        label="Administrator"
        hint="May do everything, and can make a profile send any secret to any address."
        value={admin}
        onChange={setAdmin}
      />
      {isSelf && !admin && (
        <Notice tone="warning">You lose these pages at once, and cannot undo that yourself.</Notice>
      )}
    </FormDialog>
  );
}

function ResetPassword({ user, onClose }: { user: string; onClose: () => void }): ReactNode {
  const [password, setPassword] = useState("");
  return (
    <Confirm
      title={`Reset the password of ${user}`}
      verb="Reset"
      says={`Reset the password of ${user}.`}
      request={() => changeUser(user, { password })}
      onClose={onClose}
    >
      <p>This signs them out everywhere, and revokes their tokens.</p>
      <TextField label="New password" value={password} onChange={setPassword} {...newPassword} />
    </Confirm>
  );
}

export function People(): ReactNode {
  const read = useQuery(usersRead);
  const self = useIdentity().id;
  const [search, setSearch] = useState("");
  const [dialog, open, close] = useDialog();
  const showTokens = (user: string) =>
    open(
      <Dialog title={`Tokens of ${user}`} wide onClose={close}>
        <Tokens user={user} />
      </Dialog>,
    );
  const remove = (user: string) =>
    open(
      <Confirm
        title={`Remove ${user}?`}
        verb="Remove"
        says={`Removed ${user}.`}
        request={() => answer(api.DELETE("/api/users/{user}", { params: { path: { user } } }))}
        onClose={close}
      >
        <p>Their sessions and tokens end. Their queries and dashboards stay.</p>
      </Confirm>,
    );
  const actions = (person: User) => (
    <>
      <Button onClick={() => open(<PersonDialog person={person} onClose={close} />)}>Edit</Button>
      <Menu
        icon={Ellipsis}
        label={`More for ${person.name}`}
        items={[
          { words: "Tokens", icon: KeyRound, run: () => showTokens(person.name) },
          person.id !== self && {
            words: "Reset password",
            icon: Lock,
            run: () => open(<ResetPassword user={person.name} onClose={close} />),
          },
          person.id !== self && { words: "Remove", icon: Trash2, run: () => remove(person.name) },
        ]}
      />
    </>
  );
  return (
    <Page
      title="People"
      about="A person may do all that their groups grant."
      actions={
        <>
          <SearchBox label="Search people" value={search} onChange={setSearch} />
          <Button look="primary" icon={Plus} onClick={() => open(<PersonDialog onClose={close} />)}>
            New person
          </Button>
        </>
      }
    >
      <Loaded read={read}>
        {(people) => (
          <PagedList
            key={search}
            label="People"
            items={matching(people, search, ({ name, groups }) => [name, ...groups].join(" "))}
            keyOf={(person) => person.id}
            columns={[
              {
                title: "Name",
                cell: ({ id, name, admin }) => (
                  <div className="row">
                    <span className="strong">{name}</span>
                    {admin && <Badge tone="info">Administrator</Badge>}
                    {id === self && <span className="muted">you</span>}
                  </div>
                ),
              },
              { title: "Groups", cell: ({ groups }) => <Names names={groups} none="None" /> },
              { title: "Added", kind: "narrow", cell: ({ created }) => <Ago time={created} /> },
              { title: "Actions", kind: "actions", cell: actions },
            ]}
            empty={<Empty icon={Users} title="Nobody matches" />}
          />
        )}
      </Loaded>
      {dialog}
    </Page>
  );
}
