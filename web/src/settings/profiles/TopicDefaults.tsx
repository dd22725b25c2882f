import type { ReactNode } from "react";
import { Checkbox, SelectField, TextField } from "../../ui/Fields";
import { Part } from "../parts";
import { fieldIn, flagIn, isEditable, withField } from "./configText";

/** Each field shows a line of the profile's text, and changes it. */
export function TopicDefaults(props: { text: string; onChange: (to: string) => void }): ReactNode {
  const { text } = props;
  const bound = (field: string) => ({
    value: fieldIn(text, field),
    onChange: (value: string) => props.onChange(withField(text, field, value)),
    disabled: !isEditable(text),
  });
  const count = { type: "number", min: 1, placeholder: "1" };
  const compression = bound("compression");
  const acks = bound("acks");
  const autoCreate = bound("auto_create_on_write");
  return (
    <Part title="Topic defaults" about="For the topics that streammill creates and writes to." card>
      <div className="columns">
        <TextField label="Default Partitions" {...count} {...bound("default_partitions")} />
        <TextField
          label="Default Replication Factor"
          {...count}
          {...bound("default_replication_factor")}
        />
        <TextField
          label="Default Retention (days)"
          hint="-1 keeps messages for ever."
          type="number"
          min={-1}
          step="any"
          placeholder="7"
          {...bound("default_retention_days")}
        />
      </div>
      <div className="columns">
        <SelectField
          label="Compression"
          choices={["none", "gzip", "snappy", "lz4", "zstd"]}
          {...compression}
          value={compression.value.toLowerCase() || "none"}
        />
        <SelectField
          label="Producer Acks"
          choices={[
            ["all", "all (every in-sync replica)"],
            ["1", "1 (the leader alone)"],
            ["0", "0 (no waiting)"],
          ]}
          {...acks}
          value={/^[01]$/.test(acks.value) ? acks.value : "all"}
        />
      </div>
      <Checkbox
        label="Auto-create on write"
        hint="A write to a missing topic creates it, with these defaults."
        disabled={autoCreate.disabled}
        value={flagIn(text, "auto_create_on_write", false)}
        onChange={(on) => autoCreate.onChange(on ? "true" : "")}
      />
      <TextField
        label="Bootstrap Topics"
        hint="With commas between. Missing ones are created by a test, and when Python first connects."
        autoCapitalize="none"
        spellCheck={false}
        {...bound("bootstrap_topics")}
      />
    </Part>
  );
}
