import type { ComponentType, ReactNode } from "react";
import { Navigate, type RouteObject } from "react-router";
import { Needs } from "../app/Dead";
import { useIdentity } from "../app/identity";
import { Section } from "./Section";

/** A page that is fetched when it is first visited. */
export function lazyPage<Name extends string>(
  path: string,
  name: Name,
  load: () => Promise<Record<NoInfer<Name>, ComponentType>>,
): RouteObject {
  return { path, lazy: async () => ({ Component: (await load())[name] }) };
}

function useTabs(): (readonly [string, string])[] {
  const { admin, manage_streams } = useIdentity();
  const tabs = [
    [admin, "profiles", "Profiles"],
    [manage_streams, "sources", "Streaming Data Sources"],
    [admin, "secrets", "Secrets"],
    [admin, "people", "People"],
    [admin, "groups", "Groups"],
    [true, "account", "Your account"],
  ] as const;
  return tabs.filter(([may]) => may).map(([, page, words]) => [`/settings/${page}`, words]);
}

function Settings(): ReactNode {
  return <Section label="Settings" tabs={useTabs()} />;
}

function FirstTab(): ReactNode {
  return <Navigate to={useTabs()[0]?.[0] ?? "/"} replace />;
}

export const settingsRoutes: RouteObject = {
  path: "settings",
  Component: Settings,
  children: [
    { index: true, Component: FirstTab },
    lazyPage("account", "Account", () => import("./accounts/Account")),
    {
      element: <Needs permission="manage_streams" />,
      children: [lazyPage("sources", "Sources", () => import("./sources/Sources"))],
    },
    {
      element: <Needs permission="admin" />,
      children: [
        lazyPage("profiles", "Profiles", () => import("./profiles/Profiles")),
        lazyPage("profiles/new", "ProfileEditor", () => import("./profiles/ProfileEditor")),
        lazyPage("profiles/edit/:name", "ProfileEditor", () => import("./profiles/ProfileEditor")),
        lazyPage("secrets", "Secrets", () => import("./Secrets")),
        lazyPage("people", "People", () => import("./accounts/People")),
        lazyPage("groups", "Groups", () => import("./accounts/Groups")),
      ],
    },
  ],
};
