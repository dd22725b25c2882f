import { useState, type ReactNode } from "react";
import { counted } from "../format";
import { Button } from "../ui/Button";
import "./results.css";
import { textOf } from "./values";

const membersAtOnce = 200;

function Member({ name, value }: { name: string; value: unknown }): ReactNode {
  const [open, setOpen] = useState(false);
  const label = <span className="member-name">{name}</span>;
  if (typeof value !== "object" || value === null || Object.keys(value).length === 0) {
    return (
      <li className="member">
        {label} <span className={value === null ? "null" : "keep-lines"}>{textOf(value)}</span>
      </li>
    );
  }
  const size = counted(Object.keys(value).length, Array.isArray(value) ? "item" : "field");
  return (
    <li>
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>
          {label} <span className="muted">{size}</span>
        </summary>
        {open && <ValueTree members={Object.entries(value)} />}
      </details>
    </li>
  );
}

/** Named values, whose objects and lists open. */
export function ValueTree({ members }: { members: [string, unknown][] }): ReactNode {
  const [shown, setShown] = useState(membersAtOnce);
  return (
    <ul className="value-tree">
      {members.slice(0, shown).map(([name, value], index) => (
        <Member key={index} name={name} value={value} />
      ))}
      {members.length > shown && (
        <li>
          <Button onClick={() => setShown(shown + membersAtOnce)}>
            Show more of {counted(members.length, "value")}
          </Button>
        </li>
      )}
    </ul>
  );
}
