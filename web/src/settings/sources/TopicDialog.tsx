import { useQuery } from "@tanstack/react-query";
import { RefreshCw } from "lucide-react";
import { useState, type ReactNode } from "react";
import { answer, api, type Schemas } from "../../api/client";
import { useChange } from "../../api/useChange";
import { Button } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { Checkbox, SelectField, TextArea, TextField } from "../../ui/Fields";
import { Notice, Problem } from "../../ui/Notice";
import { Loading } from "../../ui/States";
import { changesTo } from "../changes";
import { readOnce } from "../parts";
import { Analysis } from "./Analysis";

type Settings = Required<Schemas["TopicSettings"]>;
type Decoding = Omit<Settings, "row_budget" | "byte_budget">;

const mebibyte = 2 ** 20;
const usual: Settings = {
  row_budget: 1_200_000,
  byte_budget: 512 * mebibyte,
  format: "auto",
  schema: "",
  message: "",
  key_format: "auto",
  key_schema: "",
  key_message: "",
};

interface DecodingProps {
  of: "" | "key_";
  value: Decoding;
  onChange: (value: Decoding) => void;
}

function DecodingFields({ of, value, onChange }: DecodingProps): ReactNode {
  const part = of ? "Key" : "Value";
  const bound = (field: "format" | "schema" | "message") => ({
    value: value[`${of}${field}`],
    onChange: (to: string) => onChange({ ...value, [`${of}${field}`]: to }),
  });
  return (
    <div className="stack">
      <SelectField
        label={`${part} format`}
        choices={["auto", "json", "avro", "protobuf", "text", "bytes"]}
        {...bound("format")}
      />
      <TextArea
        label={`${part} schema`}
        hint="Avro, Protobuf or JSON Schema, for messages that no registry accounts for."
        rows={4}
        spellCheck={false}
        {...bound("schema")}
      />
      <TextField
        label={`${part} message`}
        hint="Which message of a Protobuf schema."
        {...bound("message")}
      />
    </div>
  );
}

interface Props {
  profile: string;
  topic: string;
  enabled?: Schemas["Topic"];
  onClose: () => void;
}

/** Analyses a topic, and enables it or changes its settings. */
export function TopicDialog({ profile, topic, enabled, onClose }: Props): ReactNode {
  const before = { ...usual, ...enabled?.settings };
  const [rows, setRows] = useState(String(before.row_budget));
  const [mebibytes, setMebibytes] = useState(String(before.byte_budget / mebibyte));
  const [decoding, setDecoding] = useState<Decoding>(before);
  const [afresh, setAfresh] = useState(false);
  const changes = changesTo(before, {
    ...decoding,
    row_budget: Number(rows),
    byte_budget: Math.round(Number(mebibytes) * mebibyte),
  });

  const params = { path: { profile, topic } };
  const [analysed, setAnalysed] = useState(changes);
  const outdated = JSON.stringify(analysed) !== JSON.stringify(changes);
  const read = useQuery({
    queryKey: ["analysis", profile, topic, analysed],
    queryFn: ({ signal }) =>
      answer(
        api.POST("/api/profiles/{profile}/topics/{topic}/analyse", {
          params,
          body: analysed,
          signal,
        }),
      ),
    ...readOnce,
  });
  const body = { ...changes, analyse: afresh };
  const save = useChange(
    () => answer(api.PUT("/api/profiles/{profile}/topics/{topic}", { params, body })),
    { says: `${enabled ? "Saved" : "Enabled"} ${topic}.`, then: onClose, showsError: true },
  );

  return (
    <FormDialog
      title={topic}
      wide
      verb={enabled ? "Save" : "Enable"}
      change={save}
      onSubmit={() => save.mutate()}
      onClose={onClose}
      extra={
        <Button
          icon={RefreshCw}
          busy={read.isFetching && !outdated}
          onClick={({ currentTarget }) => {
            if (!currentTarget.form?.reportValidity()) return;
            if (outdated) setAnalysed(changes);
            else void read.refetch();
          }}
        >
          Analyse again
        </Button>
      }
    >
      <section className="stack" aria-label="Analysis" aria-live="polite">
        {read.isPending && <Loading text="Reading its newest messages…" />}
        {read.error ? (
          <Problem error={read.error} />
        ) : (
          read.data && <Analysis analysis={read.data} />
        )}
      </section>
      <div className="columns">
        <TextField
          label="Row budget"
          hint="The most rows that its window holds."
          type="number"
          min={1}
          max={10_000_000_000}
          value={rows}
          onChange={setRows}
          required
        />
        <TextField
          label="Byte budget (MiB)"
          hint="The most memory that its window takes."
          type="number"
          min={1}
          step="any"
          value={mebibytes}
          onChange={setMebibytes}
          required
        />
      </div>
      <details open={before.schema !== "" || before.key_schema !== ""}>
        <summary>Format and schema</summary>
        <div className="columns">
          <DecodingFields of="" value={decoding} onChange={setDecoding} />
          <DecodingFields of="key_" value={decoding} onChange={setDecoding} />
        </div>
      </details>
      {enabled && (
        <Checkbox
          label="Take the columns’ types afresh from the newest messages"
          hint="A running stream gets new types, formats and schemas when it next starts."
          value={afresh}
          onChange={setAfresh}
        />
      )}
      {outdated && read.data && (
        <Notice>The figures above are for other settings. Analyse again to see these.</Notice>
      )}
    </FormDialog>
  );
}
