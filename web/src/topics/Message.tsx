import { ChevronDown, ChevronRight } from "lucide-react";
import { useState, type ReactNode } from "react";
import { shortened } from "../format";
import { textOf, type Column, type Row } from "../results/values";
import { ValueTree } from "../results/ValueTree";
import { Badge } from "../ui/Badge";

const metadata =
  /^_sm_(topic|partition|offset|timestamp|error|tombstone|(key|headers|value)(_bytes)?)$/;
const longestPreview = 240;

export function Message({ columns, row }: { columns: Column[]; row: Row }): ReactNode {
  const [open, setOpen] = useState(false);
  const members = columns.map(({ name }, at): [string, unknown] => [name, row[at]]);
  const about = (name: string) => members.find(([each]) => each === `_sm_${name}`)?.[1] ?? null;
  const fields = members.filter(([name]) => !metadata.test(name));
  const headers = Object.entries(about("headers") ?? {});
  const isTombstone = about("tombstone") === true;
  const raw = about("value") ?? about("value_bytes");
  const preview =
    raw ?? fields.flatMap(([name, v]) => (v === null ? [] : `${name}: ${textOf(v)}`)).join("  ");

  const bytes = (part: string) =>
    about(`${part}_bytes`) !== null && (
      <ValueTree members={[["bytes, as Base64", about(`${part}_bytes`)]]} />
    );
  const details = () => (
    <div className="message-parts">
      <div>
        <h3>Value</h3>
        {about("error") !== null && <p className="muted">{textOf(about("error"))}</p>}
        {about("value") !== null && <pre>{textOf(about("value"))}</pre>}
        {bytes("value")}
        {isTombstone && <p className="null">null</p>}
        {raw === null && !isTombstone && <ValueTree members={fields} />}
      </div>
      <div>
        <h3>Key</h3>
        <pre className={about("key") === null ? "null" : undefined}>{textOf(about("key"))}</pre>
        {bytes("key")}
        <h3>Headers</h3>
        {headers.length > 0 ? <ValueTree members={headers} /> : <p className="muted">None</p>}
        {bytes("headers")}
      </div>
    </div>
  );
  return (
    <li>
      <button type="button" className="message" aria-expanded={open} onClick={() => setOpen(!open)}>
        {open ? <ChevronDown /> : <ChevronRight />}
        <span>{textOf(about("timestamp"), "time")}</span>
        <span className="muted">
          {textOf(about("partition"))}:{textOf(about("offset"))}
        </span>
        <span className={about("key") === null ? "null" : undefined}>
          {shortened(textOf(about("key")), longestPreview)}
        </span>
        <span>
          {about("error") !== null && <Badge tone="warning">Not decoded</Badge>}
          {isTombstone && <Badge>Tombstone</Badge>}
          {shortened(textOf(preview), longestPreview)}
        </span>
      </button>
      {open && details()}
    </li>
  );
}
