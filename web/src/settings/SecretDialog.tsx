import { useState, type ReactNode } from "react";
import { answer, api } from "../api/client";
import { useChange } from "../api/useChange";
import { FormDialog } from "../ui/Dialog";
import { Checkbox, TextArea, TextField } from "../ui/Fields";
import { NameField } from "./parts";

export function setSecret(name: string, value: string): Promise<unknown> {
  return answer(api.PUT("/api/secrets/{name}", { params: { path: { name } }, body: { value } }));
}

/** Setting a secret also replaces one, which cannot be undone. */
export async function addSecret(name: string, value: string): Promise<unknown> {
  if ((await answer(api.GET("/api/secrets"))).some((secret) => secret.name === name)) {
    throw new Error(`There is already a secret '${name}'. Choose another name.`);
  }
  return setSecret(name, value);
}

export function SecretValue(props: { value: string; onChange: (to: string) => void }): ReactNode {
  const [lines, setLines] = useState(false);
  const field = {
    ...props,
    label: "Value",
    hint: "It is stored encrypted, and never shown again.",
    spellCheck: false,
    required: true,
  };
  return (
    <>
      {lines ? (
        <TextArea {...field} rows={6} autoComplete="off" />
      ) : (
        <TextField
          {...field}
          type="password"
          autoComplete="new-password"
          // A box of one line would drop the line ends of a key.
          onPaste={(event) => {
            const pasted = event.clipboardData.getData("text");
            if (!pasted.trim().includes("\n")) return;
            event.preventDefault();
            setLines(true);
            props.onChange(pasted);
          }}
        />
      )}
      <Checkbox label="It has several lines, as a PEM key does" value={lines} onChange={setLines} />
    </>
  );
}

/** Sets the secret `name`, or else adds one. */
export function SecretDialog({ name, onClose }: { name?: string; onClose: () => void }): ReactNode {
  const [newName, setNewName] = useState("");
  const [value, setValue] = useState("");
  const save = useChange(() => (name ? setSecret(name, value) : addSecret(newName, value)), {
    says: `Saved the secret ${name ?? newName}.`,
    then: onClose,
    showsError: true,
  });
  return (
    <FormDialog
      title={name ? `Set ${name}` : "New secret"}
      verb="Save"
      change={save}
      onSubmit={() => save.mutate()}
      onClose={onClose}
    >
      {name ? (
        <p>Whatever refers to it gets this value when it next connects.</p>
      ) : (
        <NameField value={newName} onChange={setNewName} />
      )}
      <SecretValue value={value} onChange={setValue} />
    </FormDialog>
  );
}
