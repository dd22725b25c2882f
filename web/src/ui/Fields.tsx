import { useId, useState, type ComponentProps, type ReactNode } from "react";
import { matching } from "./matching";

interface Labelled<Value> {
  label: string;
  hint?: ReactNode;
  value: Value;
  onChange: (value: Value) => void;
}

type With<Tag extends "input" | "select" | "textarea", Value> = Labelled<Value> &
  Omit<ComponentProps<Tag>, "value" | "onChange">;

interface FrameProps {
  label: string;
  hint: ReactNode;
  children: (control: { id: string; "aria-describedby"?: string }) => ReactNode;
}

function Frame({ label, hint, children }: FrameProps): ReactNode {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children({ id, "aria-describedby": hint ? `${id}-hint` : undefined })}
      {hint && (
        <p id={`${id}-hint`} className="hint">
          {hint}
        </p>
      )}
    </div>
  );
}

export function TextField({ label, hint, onChange, ...rest }: With<"input", string>): ReactNode {
  return (
    <Frame label={label} hint={hint}>
      {(control) => (
        <input {...control} onChange={(event) => onChange(event.target.value)} {...rest} />
      )}
    </Frame>
  );
}

export function TextArea({ label, hint, onChange, ...rest }: With<"textarea", string>): ReactNode {
  return (
    <Frame label={label} hint={hint}>
      {(control) => (
        <textarea {...control} onChange={(event) => onChange(event.target.value)} {...rest} />
      )}
    </Frame>
  );
}

type SelectProps<Value extends string> = With<"select", Value> & {
  /** Each is a value, or a value and its words. */
  choices: readonly (Value | readonly [Value, string])[];
};

export function SelectField<Value extends string>(props: SelectProps<Value>): ReactNode {
  const { label, hint, choices, onChange, ...rest } = props;
  return (
    <Frame label={label} hint={hint}>
      {(control) => (
        <select {...control} onChange={(event) => onChange(event.target.value as Value)} {...rest}>
          {choices.map((choice) => {
            const [value, words] = typeof choice === "string" ? [choice, choice] : choice;
            return (
              <option key={value} value={value}>
                {words}
              </option>
            );
          })}
        </select>
      )}
    </Frame>
  );
}

export function Checkbox(props: With<"input", boolean>): ReactNode {
  const { label, hint, value, onChange, ...rest } = props;
  return (
    <label className="checkbox">
      <input
        type="checkbox"
        checked={value}
        onChange={(event) => onChange(event.target.checked)}
        {...rest}
      />
      <span>
        {label}
        {hint && <span className="hint">{hint}</span>}
      </span>
    </label>
  );
}

interface CheckboxesProps extends Labelled<string[]> {
  choices: readonly string[];
  /** Said when there are no choices. */
  none?: string;
}

/** Any number of `choices`, of which there may be hundreds. */
export function Checkboxes(props: CheckboxesProps): ReactNode {
  const { label, hint, choices, none, value, onChange } = props;
  const [search, setSearch] = useState("");
  const shown = matching(choices, search, (choice) => choice);
  return (
    <fieldset className="field">
      <legend>{label}</legend>
      {(choices.length > 12 || search) && (
        <div>
          <SearchBox label={`Search ${label.toLowerCase()}`} value={search} onChange={setSearch} />
        </div>
      )}
      <div className="row choices">
        {shown.map((choice) => (
          <Checkbox
            key={choice}
            label={choice}
            value={value.includes(choice)}
            onChange={(on) => onChange(on ? [...value, choice] : value.filter((v) => v !== choice))}
          />
        ))}
        {shown.length === 0 && <p className="muted">{search ? "Nothing matches." : none}</p>}
      </div>
      {hint && <p className="hint">{hint}</p>}
    </fieldset>
  );
}

export function SearchBox({ label, value, onChange }: Labelled<string>): ReactNode {
  return (
    <input
      type="search"
      className="search"
      aria-label={label}
      placeholder={label}
      maxLength={200}
      value={value}
      onChange={(event) => onChange(event.target.value)}
    />
  );
}
