import { Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { kindOf, type Column } from "../results/values";
import { mappingOf, viewNames, type Mapping, type View, type ViewType } from "../results/views";
import { Button } from "../ui/Button";
import { Checkbox, Checkboxes, SelectField, TextField } from "../ui/Fields";

interface Props {
  view: View;
  columns: Column[] | undefined;
  onChange: (view: View) => void;
  onRemove: (() => void) | undefined;
}

function ColumnSettings({ view, columns, onChange }: Props & { columns: Column[] }): ReactNode {
  const { type } = view;
  const mapping = mappingOf(view, columns);
  // What was guessed is kept from the first choice on, so that one choice does not move the others.
  const set = (part: Partial<Mapping>) => onChange({ ...view, options: { ...mapping, ...part } });
  const names = (among: Column[], ...chosen: string[]) =>
    [...new Set([...among.map(({ name }) => name), ...chosen])].filter(Boolean);
  const numbers = columns.filter((column) => kindOf(column) === "number");
  const text = (label: string, name: "label" | "prefix" | "suffix") => (
    <TextField label={label} value={mapping[name]} onChange={(value) => set({ [name]: value })} />
  );
  const value = (
    <SelectField
      label="Value"
      value={mapping.y[0] ?? ""}
      choices={names(type === "counter" ? columns : numbers, ...mapping.y)}
      onChange={(y) => set({ y: [y] })}
    />
  );
  if (type === "counter") {
    return (
      <>
        {value}
        {text("Caption", "label")}
        {text("Prefix", "prefix")}
        {text("Suffix", "suffix")}
      </>
    );
  }
  const x = (
    <SelectField
      label={type === "pie" ? "Slices" : "X axis"}
      value={mapping.x}
      choices={names(columns, mapping.x)}
      onChange={(name) => set({ x: name, group: mapping.group === name ? "" : mapping.group })}
    />
  );
  if (type === "pie") {
    return (
      <>
        {x}
        {value}
      </>
    );
  }
  return (
    <>
      {x}
      <Checkboxes
        label="Y axis"
        value={mapping.y}
        choices={names(numbers, ...mapping.y)}
        onChange={(y) => set({ y })}
      />
      <SelectField
        label="A series for each"
        value={mapping.group}
        choices={[["", "(none)"], ...names(columns, mapping.group)]}
        onChange={(group) => set({ group })}
      />
      {(type === "area" || type === "bar") && (
        <Checkbox
          label="Stacked"
          value={mapping.stacked}
          onChange={(stacked) => set({ stacked })}
        />
      )}
    </>
  );
}

export function ViewSettings(props: Props): ReactNode {
  const { view, columns, onChange, onRemove } = props;
  const retype = (type: ViewType) =>
    onChange({
      ...view,
      type,
      name: view.name === viewNames[view.type] ? viewNames[type] : view.name,
      options: type === "counter" || view.type === "counter" ? {} : view.options,
    });
  return (
    <section className="view-settings stack" aria-label="View settings">
      <TextField
        label="View name"
        value={view.name}
        onChange={(name) => onChange({ ...view, name })}
      />
      <SelectField
        label="Type"
        value={view.type}
        choices={Object.entries(viewNames) as [ViewType, string][]}
        onChange={retype}
      />
      {view.type !== "table" && columns && <ColumnSettings {...props} columns={columns} />}
      {view.type !== "table" && !columns && <p className="hint">Run it to choose columns.</p>}
      {onRemove && (
        <Button icon={Trash2} onClick={onRemove}>
          Remove view
        </Button>
      )}
    </section>
  );
}
