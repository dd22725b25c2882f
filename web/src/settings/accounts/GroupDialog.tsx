import { useQuery } from "@tanstack/react-query";
import { useState, type ReactNode } from "react";
import { answer, api, type Schemas } from "../../api/client";
import { profilesRead, tablesRead } from "../../api/reads";
import { useChange } from "../../api/useChange";
import { FormDialog } from "../../ui/Dialog";
import { Checkbox, Checkboxes, TextField } from "../../ui/Fields";
import { Notice } from "../../ui/Notice";
import { Loaded } from "../../ui/States";
import { changesTo } from "../changes";
import { NameField, readOnce } from "../parts";
import { usersRead } from "../reads";

type Group = Schemas["Group"];

const blank: Group = {
  name: "",
  members: [],
  permissions: [],
  profiles: [],
  namespaces: [],
  remote_profiles: [],
};

const permissions = [
  ["use_streams", "Start streams, each of which takes a slot."],
  ["manage_streams", "See all the topics of its profiles, enable them and set their budgets."],
] as const;

/** The route replaces all of a group, so it is given the changes on top of what is there now. */
async function saveGroup(before: Group | undefined, after: Group): Promise<void> {
  const groups = await answer(api.GET("/api/groups"));
  const current = groups.find(({ name }) => name.toLowerCase() === after.name.toLowerCase());
  if (current && !before) {
    throw new Error(`There is already a group '${after.name}'. Choose another name.`);
  }
  const { name: group, ...body } =
    current && before ? { ...current, ...changesTo(before, after) } : after;
  await answer(api.PUT("/api/groups/{group}", { params: { path: { group } }, body }));
}

/** Changes `group`, or else adds one. */
export function GroupDialog({ group, onClose }: { group?: Group; onClose: () => void }): ReactNode {
  const users = useQuery(usersRead);
  const profiles = useQuery(profilesRead);
  // Only to suggest namespaces, so a lake that is away holds nothing up.
  const tables = useQuery({ ...tablesRead, queryKey: ["tables to grant"], ...readOnce }).data ?? [];
  const [wanted, setWanted] = useState(group ?? blank);
  const [others, setOthers] = useState("");
  const bound = (list: "members" | "profiles" | "namespaces" | "remote_profiles") => ({
    value: wanted[list],
    onChange: (value: string[]) => setWanted({ ...wanted, [list]: value }),
  });
  const save = useChange(
    () => {
      const added = others
        .split(",")
        .map((name) => name.trim())
        .filter(Boolean);
      const namespaces = added.length > 0 ? [...wanted.namespaces, ...added] : wanted.namespaces;
      return saveGroup(group, { ...wanted, namespaces });
    },
    { says: `Saved the group ${wanted.name}.`, then: onClose, showsError: true },
  );
  const namespaces = [...(group?.namespaces ?? []), ...tables.map((table) => table.namespace)];
  return (
    <FormDialog
      title={group ? `Edit ${group.name}` : "New group"}
      wide
      verb="Save"
      change={save}
      onSubmit={() => save.mutate()}
      onClose={onClose}
    >
      {!group && (
        <NameField value={wanted.name} onChange={(name) => setWanted({ ...wanted, name })} />
      )}
      <Loaded read={users}>
        {(all) => (
          <Checkboxes label="Members" choices={all.map(({ name }) => name)} {...bound("members")} />
        )}
      </Loaded>
      <fieldset className="field">
        <legend>Permissions</legend>
        <div className="columns">
          {permissions.map(([permission, hint]) => (
            <Checkbox
              key={permission}
              label={permission}
              hint={hint}
              value={wanted.permissions.includes(permission)}
              onChange={(on) => {
                const rest = wanted.permissions.filter((each) => each !== permission);
                setWanted({ ...wanted, permissions: on ? [...rest, permission] : rest });
              }}
            />
          ))}
        </div>
      </fieldset>
      <div className="columns">
        <Checkboxes
          label="Namespaces"
          hint="Members may query their lake tables, rejects included."
          choices={[...new Set(namespaces)].sort()}
          none="The lake shows none yet."
          {...bound("namespaces")}
        />
        <TextField
          label="Others to grant"
          hint="Namespaces that have no table yet, with commas between."
          value={others}
          onChange={setOthers}
          autoCapitalize="none"
        />
      </div>
      <Loaded read={profiles}>
        {(all) => {
          const among = {
            choices: all.map(({ name }) => name),
            none: "There are no profiles yet.",
          };
          return (
            <div className="columns">
              <Checkboxes
                label="Profiles"
                hint="Members may query their enabled topics, and watch their streams."
                {...among}
                {...bound("profiles")}
              />
              <Checkboxes
                label="Remote profiles"
                hint="Members’ own Python and command line get these profiles’ credentials."
                {...among}
                {...bound("remote_profiles")}
              />
            </div>
          );
        }}
      </Loaded>
      <div aria-live="polite">
        {wanted.remote_profiles.length > 0 && (
          <Notice tone="warning">
            This hands every member the passwords and keys of {wanted.remote_profiles.join(", ")}.
            With them they can do all that the broker allows, on any topic, enabled or not. Taking
            the grant away does not take them back: for that, change the credentials.
          </Notice>
        )}
      </div>
    </FormDialog>
  );
}
