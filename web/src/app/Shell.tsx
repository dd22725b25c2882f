import { useQuery } from "@tanstack/react-query";
import { CircleUser, KeyRound, LayoutDashboard, LogOut, Moon, Plus } from "lucide-react";
import { Radio, Sun, Table2 } from "lucide-react";
import { useEffect, useState, type ReactNode } from "react";
import { Link, Outlet, ScrollRestoration, useNavigate } from "react-router";
import { rejoin } from "../api/cache";
import { answer, api } from "../api/client";
import { useReachable } from "../api/connection";
import { useChange } from "../api/useChange";
import type { Kind } from "../library/shelves";
import { NewDashboard } from "../library/NewDashboard";
import { Button } from "../ui/Button";
import { Menu } from "../ui/Menu";
import { Notice, Problem } from "../ui/Notice";
import { PageTabs } from "../ui/Page";
import { Loading } from "../ui/States";
import { Toasts } from "../ui/Toasts";
import { Doorway, SignIn } from "./Doorway";
import { IdentityContext, useIdentity, welcomeRead } from "./identity";
import logo from "./logo.svg";
import { chooseTheme, useTheme } from "./theme";

function CreateMenu(): ReactNode {
  const navigate = useNavigate();
  const [kind, setKind] = useState<Kind>();
  const newQuery = (of: Kind) => () => void navigate(`/queries/new?kind=${of}`);
  return (
    <>
      <Menu
        look="primary"
        icon={Plus}
        items={[
          { words: "New Streaming Query", icon: Radio, run: newQuery("streaming") },
          { words: "New Streaming Dashboard", icon: Radio, run: () => setKind("streaming") },
          { words: "New Query", icon: Table2, run: newQuery("ordinary") },
          { words: "New Dashboard", icon: LayoutDashboard, run: () => setKind("ordinary") },
        ]}
      >
        Create
      </Menu>
      {kind && <NewDashboard kind={kind} onClose={() => setKind(undefined)} />}
    </>
  );
}

function TopBar(): ReactNode {
  const identity = useIdentity();
  const navigate = useNavigate();
  const other = useTheme() === "dark" ? "light" : "dark";
  // A fresh page, so that nothing of this person's stays in memory.
  const signOut = useChange(async () => {
    await answer(api.DELETE("/api/session"));
    location.assign("/");
    await new Promise(() => undefined);
  });
  return (
    <header className="top-bar">
      <a
        className="button skip"
        href="#content"
        // Following it would be a navigation, which opens the editor afresh.
        onClick={(event) => {
          event.preventDefault();
          document.getElementById("content")?.focus();
        }}
      >
        Skip to content
      </a>
      <Link className="brand" to="/">
        <img src={logo} alt="" width={26} height={26} />
        streammill
      </Link>
      <PageTabs
        label="Main"
        tabs={[
          ["/dashboards", "Dashboards"],
          ["/queries", "Queries"],
          ["/topics", "Topics"],
          ["/settings", "Settings"],
          ...(identity.admin ? [["/admin", "Admin"] as const] : []),
        ]}
      />
      <CreateMenu />
      <Button
        look="quiet"
        icon={other === "dark" ? Moon : Sun}
        label={`Use the ${other} theme`}
        onClick={() => chooseTheme(other)}
      />
      <Menu
        look="quiet"
        className="account"
        icon={CircleUser}
        label={`Account: ${identity.name}`}
        items={[
          { words: "Your account", icon: KeyRound, run: () => void navigate("/settings/account") },
          { words: "Sign out", icon: LogOut, run: () => signOut.mutate() },
        ]}
      >
        <span>{identity.name}</span>
      </Menu>
    </header>
  );
}

/** Knocks each second while the server is away, and reads everything again once it is back. */
function useRejoin(reachable: boolean): void {
  useEffect(() => {
    if (reachable) return;
    const knock = () => void answer(api.GET("/api/welcome")).catch(() => undefined);
    const timer = setInterval(knock, 1000);
    return () => {
      clearInterval(timer);
      void rejoin();
    };
  }, [reachable]);
}

/** Whatever the address, a person who is not signed in gets the sign-in form, and then that page. */
export function Shell(): ReactNode {
  const { data: welcome, error } = useQuery(welcomeRead);
  const reachable = useReachable();
  useRejoin(reachable);
  if (!welcome) {
    return <Doorway title="Connecting">{error ? <Problem error={error} /> : <Loading />}</Doorway>;
  }
  if (!welcome.identity) return <SignIn isSetUp={welcome.set_up} />;
  return (
    <IdentityContext key={welcome.identity.id} value={welcome.identity}>
      <TopBar />
      <main id="content" tabIndex={-1}>
        <div className="away" role="status">
          {!reachable && (
            <Notice tone="warning">
              The server does not answer, so this page is out of date. Reconnecting…
            </Notice>
          )}
        </div>
        <Outlet />
      </main>
      <Toasts />
      <ScrollRestoration />
    </IdentityContext>
  );
}
