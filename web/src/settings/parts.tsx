import { useId, type ComponentProps, type ReactNode } from "react";
import { Badge } from "../ui/Badge";
import { TextField } from "../ui/Fields";

/** For a read that is slow, or that fills a form: once for each visit, and not after changes. */
export const readOnce = { staleTime: "static", gcTime: 0 } as const;

/** The name of a profile, a secret or a group. It goes into a path, where ".." would not stay. */
export function NameField(props: Omit<ComponentProps<typeof TextField>, "label">): ReactNode {
  const rule = "Letters, digits, '_', '-' and '.', beginning with a letter or digit.";
  return (
    <TextField
      label="Name"
      hint={props.disabled ? undefined : rule}
      title={rule}
      pattern="\w[\w.\-]*"
      maxLength={200}
      autoComplete="off"
      autoCapitalize="none"
      spellCheck={false}
      required
      {...props}
      onChange={(name) => props.onChange(name.trim())}
    />
  );
}

const mostNames = 8;

export function Names({ names, none }: { names: readonly string[]; none: string }): ReactNode {
  if (names.length === 0) return <span className="muted">{none}</span>;
  const others = names.slice(mostNames);
  return (
    <div className="row names">
      {names.slice(0, mostNames).map((name) => (
        <Badge key={name}>{name}</Badge>
      ))}
      {others.length > 0 && (
        <span className="hint" title={others.join(", ")}>
          and {others.length} more
        </span>
      )}
    </div>
  );
}

/** Each is a label and its value. */
export function Figures({ figures }: { figures: [string, ReactNode][] }): ReactNode {
  return (
    <dl className="figures">
      {figures.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

interface PartProps {
  title: string;
  about?: ReactNode;
  actions?: ReactNode;
  card?: boolean;
  children: ReactNode;
}

/** A part of a page, under a heading. */
export function Part({ title, about, actions, card, children }: PartProps): ReactNode {
  const id = useId();
  return (
    <section className={card ? "card stack" : "stack part"} aria-labelledby={id}>
      <div className="page-head">
        <div className="grow">
          <h2 id={id}>{title}</h2>
          {about && <p className="hint">{about}</p>}
        </div>
        {actions}
      </div>
      {children}
    </section>
  );
}
