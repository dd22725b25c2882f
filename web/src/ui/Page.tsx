import type { ReactNode } from "react";
import { NavLink } from "react-router";

interface Props {
  title: string;
  /** Stands before the title, and beside it. */
  before?: ReactNode;
  beside?: ReactNode;
  about?: ReactNode;
  actions?: ReactNode;
  className?: string;
  children?: ReactNode;
}

export function Page(props: Props): ReactNode {
  return (
    <div className={`page ${props.className ?? ""}`}>
      <title>{`${props.title} · streammill`}</title>
      <div className="page-head">
        <div className="grow">
          <div className="row">
            {props.before}
            <h1>{props.title}</h1>
            {props.beside}
          </div>
          {props.about && <p className="muted">{props.about}</p>}
        </div>
        <div className="row">{props.actions}</div>
      </div>
      {props.children}
    </div>
  );
}

interface TabsProps {
  label: string;
  /** Each is an address and its words. */
  tabs: readonly (readonly [string, string])[];
}

/** Tabs that are pages of their own. */
export function PageTabs({ label, tabs }: TabsProps): ReactNode {
  return (
    <nav className="tabs" aria-label={label}>
      {tabs.map(([to, words]) => (
        <NavLink key={to} to={to}>
          {words}
        </NavLink>
      ))}
    </nav>
  );
}
