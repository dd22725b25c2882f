import { useState, type ReactNode } from "react";
import { useChange } from "../../api/useChange";
import { Badge } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { SelectField } from "../../ui/Fields";
import { NameField } from "../parts";
import { addSecret, SecretValue } from "../SecretDialog";
import { secretFieldsOf, type Broker } from "./brokers";
import { secretsIn } from "./configText";

interface PickerProps {
  broker: Broker;
  stored: string[];
  onPick: (field: string, reference: string) => void;
  onClose: () => void;
}

export function SecretPicker({ broker, stored, onPick, onClose }: PickerProps): ReactNode {
  const fields = secretFieldsOf(broker);
  const [field, setField] = useState(fields[0] ?? "");
  const [picked, setPicked] = useState("");
  const [name, setName] = useState("");
  const [value, setValue] = useState("");
  const insert = (secret: string) => {
    onPick(field, `sm:${secret}`);
    onClose();
  };
  const add = useChange(() => addSecret(name, value), {
    then: () => insert(name),
    showsError: true,
  });
  return (
    <FormDialog
      title="Use a secret"
      verb="Insert"
      change={add}
      onSubmit={() => (picked ? insert(picked) : add.mutate())}
      onClose={onClose}
    >
      <SelectField label="Field" choices={fields} value={field} onChange={setField} />
      <SelectField
        label="Secret"
        choices={[["", "A new secret…"], ...stored]}
        value={picked}
        onChange={setPicked}
      />
      {!picked && (
        <>
          <NameField value={name} onChange={setName} />
          <SecretValue value={value} onChange={setValue} />
        </>
      )}
    </FormDialog>
  );
}

interface ListProps {
  text: string;
  stored: string[];
  onSet: (name: string) => void;
}

/** The secrets that a profile's text names, and whether each is set. */
export function SecretReferences({ text, stored, onSet }: ListProps): ReactNode {
  const names = secretsIn(text);
  if (names.length === 0) return <p className="muted">It refers to none.</p>;
  return (
    <ul className="bare-list">
      {names.map((name) => (
        <li key={name} className="row">
          <code className="grow">sm:{name}</code>
          <Badge tone={stored.includes(name) ? "good" : "warning"} dot>
            {stored.includes(name) ? "stored" : "missing"}
          </Badge>
          <Button onClick={() => onSet(name)}>{stored.includes(name) ? "Replace" : "Set"}</Button>
        </li>
      ))}
    </ul>
  );
}
