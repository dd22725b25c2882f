import { useQuery } from "@tanstack/react-query";
import { KeyRound, Plus } from "lucide-react";
import { useState, type ReactNode } from "react";
import { answer, api, type Schemas } from "../api/client";
import { Button } from "../ui/Button";
import { Confirm, useDialog } from "../ui/Confirm";
import { SearchBox } from "../ui/Fields";
import { matching } from "../ui/matching";
import { Notice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { PagedList } from "../ui/PagedList";
import { Empty, Loaded } from "../ui/States";
import { Ago } from "../ui/time";
import { Names } from "./parts";
import { secretsRead } from "./reads";
import { SecretDialog } from "./SecretDialog";

function RemoveSecret(props: { secret: Schemas["Secret"]; onClose: () => void }): ReactNode {
  const { name, used_by } = props.secret;
  return (
    <Confirm
      title={`Remove ${name}?`}
      verb="Remove"
      says={`Removed the secret ${name}.`}
      request={() => answer(api.DELETE("/api/secrets/{name}", { params: { path: { name } } }))}
      onClose={props.onClose}
    >
      <p>Its value cannot be recovered.</p>
      {used_by.length > 0 && (
        <Notice tone="warning">
          Until it is set again, these cannot connect: {used_by.join(", ")}.
        </Notice>
      )}
    </Confirm>
  );
}

export function Secrets(): ReactNode {
  const read = useQuery(secretsRead);
  const [search, setSearch] = useState("");
  const [dialog, open, close] = useDialog();
  return (
    <Page
      title="Secrets"
      about="Passwords and keys, which a profile names as sm:NAME. No page shows their values."
      actions={
        <>
          <SearchBox label="Search secrets" value={search} onChange={setSearch} />
          <Button look="primary" icon={Plus} onClick={() => open(<SecretDialog onClose={close} />)}>
            New secret
          </Button>
        </>
      }
    >
      <Loaded read={read}>
        {(secrets) => (
          <PagedList
            key={search}
            label="Secrets"
            items={matching(secrets, search, (secret) => secret.name)}
            keyOf={(secret) => secret.name}
            columns={[
              { title: "Name", cell: ({ name }) => <span className="strong">{name}</span> },
              { title: "Used by", cell: ({ used_by }) => <Names names={used_by} none="Nothing" /> },
              { title: "Changed", kind: "narrow", cell: ({ updated }) => <Ago time={updated} /> },
              {
                title: "Actions",
                kind: "actions",
                cell: (secret) => (
                  <>
                    <Button
                      onClick={() => open(<SecretDialog name={secret.name} onClose={close} />)}
                    >
                      Replace
                    </Button>
                    <Button onClick={() => open(<RemoveSecret secret={secret} onClose={close} />)}>
                      Remove
                    </Button>
                  </>
                ),
              },
            ]}
            empty={
              <Empty icon={KeyRound} title={search ? "No secret matches" : "No secrets yet"}>
                {!search && "A password that is written into a profile is moved here by itself."}
              </Empty>
            }
          />
        )}
      </Loaded>
      {dialog}
    </Page>
  );
}
