// The pages for those who are not signed in.
import { useEffect, useEffectEvent, useState, type ReactNode } from "react";
import { Link, useNavigate, useSearchParams } from "react-router";
import { cache } from "../api/cache";
import { answer, api } from "../api/client";
import { useChange } from "../api/useChange";
import { Button } from "../ui/Button";
import { TextField } from "../ui/Fields";
import { Notice, Problem } from "../ui/Notice";
import { Loading } from "../ui/States";
import { noteSignIn, welcomeRead } from "./identity";
import logo from "./logo.svg";

export function Doorway({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <main className="doorway">
      <title>{`${title} · streammill`}</title>
      <p className="brand">
        <img src={logo} alt="" width={32} height={32} />
        streammill
      </p>
      <div className="card stack">
        <h1>{title}</h1>
        {children}
      </div>
    </main>
  );
}

interface FormProps {
  verb: string;
  isNew?: boolean;
  send: (body: { name: string; password: string }) => Promise<unknown>;
  then?: () => void;
}

function AccountForm({ verb, isNew, send, then }: FormProps): ReactNode {
  const [name, setName] = useState("");
  const [password, setPassword] = useState("");
  const enter = useChange(() => send({ name: name.trim(), password }).then(noteSignIn), {
    then,
    showsError: true,
  });
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        enter.mutate();
      }}
    >
      <TextField
        label="Name"
        value={name}
        onChange={setName}
        autoComplete="username"
        autoCapitalize="none"
        autoFocus
        required
      />
      <TextField
        label="Password"
        type="password"
        value={password}
        onChange={setPassword}
        hint={isNew && "At least 10 characters."}
        autoComplete={isNew ? "new-password" : "current-password"}
        required
      />
      <Problem error={enter.error} />
      <Button type="submit" look="primary" busy={enter.isPending}>
        {verb}
      </Button>
    </form>
  );
}

export function SignIn({ isSetUp }: { isSetUp: boolean }): ReactNode {
  return (
    <Doorway title="Sign in">
      {!isSetUp && (
        <Notice>
          There is no administrator yet. Open the set-up link that <code>streammill serve</code>{" "}
          printed when it started.
        </Notice>
      )}
      <AccountForm verb="Sign in" send={(body) => answer(api.POST("/api/session", { body }))} />
    </Doorway>
  );
}

export function Setup(): ReactNode {
  const navigate = useNavigate();
  const query = { code: useSearchParams()[0].get("code") ?? "" };
  return (
    <Doorway title="Make the first administrator">
      <p className="muted">This account adds clusters and people. The link works once.</p>
      <AccountForm
        verb="Create account"
        isNew
        send={(body) => answer(api.POST("/setup", { params: { query }, body }))}
        then={() => void navigate("/settings/profiles", { replace: true })}
      />
    </Doorway>
  );
}

/** The one-time link that `streammill demo` prints. */
export function SignInByLink(): ReactNode {
  const navigate = useNavigate();
  const [parameters] = useSearchParams();
  const wanted = parameters.get("next") ?? "";
  const next = /^\/\w/.test(wanted) ? wanted : "/";
  const body = { code: parameters.get("code") ?? "" };
  const enterOnce = async () => {
    if ((await cache.query(welcomeRead)).identity) return;
    await answer(api.POST("/api/session/link", { body })).then(noteSignIn);
  };
  const enter = useChange(enterOnce, {
    then: () => void navigate(next, { replace: true }),
    showsError: true,
  });
  const send = useEffectEvent(() => enter.mutate());
  useEffect(() => send(), []);
  return (
    <Doorway title="Sign in">
      {enter.error ? <Problem error={enter.error} /> : <Loading text="Signing in…" />}
      {enter.error && <Link to={next}>Go on without the link</Link>}
    </Doorway>
  );
}
