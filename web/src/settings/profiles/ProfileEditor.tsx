import { yaml } from "@codemirror/lang-yaml";
import { useMutation, useQuery } from "@tanstack/react-query";
import { KeyRound, PlugZap } from "lucide-react";
import { useEffect, useRef, useState, type ReactNode } from "react";
import { useNavigate, useParams } from "react-router";
import { answer, api, isRefusal } from "../../api/client";
import { useChange } from "../../api/useChange";
import { CodeEditor } from "../../code/CodeEditor";
import { Button } from "../../ui/Button";
import { useDialog } from "../../ui/Confirm";
import { FormDialog } from "../../ui/Dialog";
import { Checkbox, SelectField } from "../../ui/Fields";
import { LeavingGuard, unguarded } from "../../ui/LeavingGuard";
import { Notice, Problem } from "../../ui/Notice";
import { Page } from "../../ui/Page";
import { Loaded, Loading } from "../../ui/States";
import { NameField, Part, readOnce } from "../parts";
import { secretsRead } from "../reads";
import { SecretDialog } from "../SecretDialog";
import { brokerNames, brokers, speaksKafka, type Broker } from "./brokers";
import { fieldIn, flagIn, isEditable, withField } from "./configText";
import type { SavedNotes } from "./Profiles";
import { SecretPicker, SecretReferences } from "./SecretReferences";
import { TestResult } from "./TestResult";
import { TopicDefaults } from "./TopicDefaults";

const language = yaml();
const list = "/settings/profiles";

interface Start {
  starters: Map<Broker, string>;
  text: string;
}

async function readStart(profile: string | undefined): Promise<Start> {
  const templates = await answer(api.GET("/api/profile-templates"));
  // Their first comments are about the command line.
  const starters = new Map(
    templates.map((each) => [each.type, each.yaml.replace(/^(#.*\n)+/, "")]),
  );
  if (!profile) return { starters, text: starters.get("kafka") ?? "" };
  const saved = await answer(api.GET("/api/profiles/{profile}", { params: { path: { profile } } }));
  return { starters, text: saved.yaml };
}

function ProfileForm({ existing, start }: { existing?: string; start: Start }): ReactNode {
  const navigate = useNavigate();
  const [name, setName] = useState(existing ?? "");
  const [text, setText] = useState(start.text);
  const [dialog, open, close] = useDialog();
  const stored = useQuery(secretsRead).data?.map((secret) => secret.name);
  const broker = brokers.find((each) => each === fieldIn(text, "type").toLowerCase()) ?? "kafka";
  const editable = isEditable(text);
  const untouched = !existing && text === start.starters.get(broker);

  const outcome = useRef<HTMLDivElement>(null);
  const test = useMutation({
    mutationFn: (config: string) => answer(api.POST("/api/profile-tests", { body: { config } })),
    gcTime: 0,
  });
  useEffect(() => {
    if (test.status !== "idle") outcome.current?.scrollIntoView({ block: "nearest" });
  }, [test.status]);

  const save = useChange(
    async () => {
      const body = { config: text, replace: existing !== undefined };
      const params = { path: { profile: name } };
      return answer(api.PUT("/api/profiles/{profile}", { params, body })).catch(
        (error: unknown) => {
          if (!isRefusal(error, "exists")) throw error;
          throw new Error(`There is already a profile '${name}'. Choose another name.`);
        },
      );
    },
    {
      showsError: true,
      then({ name, moved, warnings }) {
        const notes: SavedNotes = { name, isNew: !existing, moved, warnings };
        void navigate(list, { state: { ...unguarded, ...notes } });
      },
    },
  );

  const chooseBroker = (chosen: Broker) => {
    const replace = () => {
      setText(start.starters.get(chosen) ?? "");
      close();
    };
    if (untouched || !text.trim()) {
      replace();
      return;
    }
    if (editable && speaksKafka(broker) && speaksKafka(chosen)) {
      setText(withField(text, "type", chosen));
      return;
    }
    open(
      <FormDialog
        title={`Start again for ${brokerNames[chosen]}?`}
        verb="Start again"
        danger
        onSubmit={replace}
        onClose={close}
      >
        <p>Its starter takes the place of what is in the editor.</p>
      </FormDialog>,
    );
  };
  const pickSecret = () =>
    open(
      <SecretPicker
        broker={broker}
        stored={stored ?? []}
        onPick={(field, reference) => setText(withField(text, field, reference))}
        onClose={close}
      />,
    );

  return (
    <>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          save.mutate();
        }}
      >
        <div className="halves">
          <div className="stack">
            <div className="card stack">
              <div className="columns">
                <NameField
                  value={name}
                  onChange={setName}
                  disabled={existing !== undefined}
                  autoFocus
                />
                <SelectField
                  label="Broker type"
                  choices={brokers.map((each) => [each, brokerNames[each]] as const)}
                  value={broker}
                  onChange={chooseBroker}
                />
              </div>
              <div className="field">
                <span className="label">Config</span>
                <CodeEditor label="Config" value={text} onChange={setText} extension={language} />
                <p className="hint">
                  YAML, JSON or a pasted client.properties. File paths and env:NAME are the
                  server’s.
                </p>
              </div>
              {!editable && (
                <Notice>
                  The other fields work only while this is YAML, properties or strict JSON.
                </Notice>
              )}
              <Checkbox
                label="Let assistants read sample messages"
                hint="Without this, an AI assistant that uses this profile sees no message’s content."
                disabled={!editable}
                value={flagIn(text, "assistant_samples", true)}
                onChange={(on) => setText(withField(text, "assistant_samples", on ? "" : "false"))}
              />
            </div>
            {speaksKafka(broker) && <TopicDefaults text={text} onChange={setText} />}
          </div>
          <div className="stack">
            <Part
              title="Secrets"
              about="Refer to one as sm:NAME. A password written out is moved to the store on saving."
              card
            >
              {stored && (
                <SecretReferences
                  text={text}
                  stored={stored}
                  onSet={(secret) => open(<SecretDialog name={secret} onClose={close} />)}
                />
              )}
              <div>
                <Button icon={KeyRound} disabled={!editable || !stored} onClick={pickSecret}>
                  Use a secret
                </Button>
              </div>
            </Part>
            <div ref={outcome}>
              <Part title="Connection test" card>
                <div className="stack" aria-live="polite">
                  {test.isIdle && (
                    <p className="muted">
                      A test tries each step from the server, and creates any bootstrap topics.
                    </p>
                  )}
                  {test.isPending && <Loading text="Trying each step…" />}
                  {test.data && test.variables !== text && (
                    <Notice tone="warning">The config has changed since this test.</Notice>
                  )}
                  <Problem error={test.error} />
                  {test.data && <TestResult test={test.data} />}
                </div>
              </Part>
            </div>
          </div>
        </div>
        <div className="stack form-foot">
          <Problem error={save.error} />
          <div className="row">
            <Button type="submit" look="primary" busy={save.isPending}>
              Save
            </Button>
            <Button icon={PlugZap} busy={test.isPending} onClick={() => test.mutate(text)}>
              Test Connection
            </Button>
            <Button look="quiet" onClick={() => void navigate(list)}>
              Cancel
            </Button>
            {existing && text !== start.text && (
              <p className="hint">Saving a change empties the windows of its streams.</p>
            )}
          </div>
        </div>
      </form>
      {dialog}
      {text !== start.text && !untouched && <LeavingGuard noun="profile" />}
    </>
  );
}

export function ProfileEditor(): ReactNode {
  const { name } = useParams();
  const read = useQuery({
    queryKey: ["profile to edit", name],
    queryFn: () => readStart(name),
    ...readOnce,
  });
  return (
    <Page title={name ? `Edit ${name}` : "New profile"}>
      <Loaded read={read}>
        {(start) => <ProfileForm key={name} existing={name} start={start} />}
      </Loaded>
    </Page>
  );
}
