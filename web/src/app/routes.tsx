import { Navigate, type RouteObject } from "react-router";
import { adminRoutes } from "../admin/routes";
import { settingsRoutes } from "../settings/routes";
import { Loading } from "../ui/States";
import { Crashed, NotFound } from "./Dead";
import { Setup, SignInByLink } from "./Doorway";
import { Shell } from "./Shell";

const pages: RouteObject[] = [
  { index: true, element: <Navigate to="/dashboards" replace /> },
  settingsRoutes,
  adminRoutes,
  { path: "*", Component: NotFound },
];

export const routes: RouteObject[] = [
  { path: "setup", Component: Setup },
  { path: "signin", Component: SignInByLink },
  {
    Component: Shell,
    ErrorBoundary: Crashed,
    children: [{ ErrorBoundary: Crashed, hydrateFallbackElement: <Loading />, children: pages }],
  },
];
