import { Navigate, type RouteObject } from "react-router";
import { adminRoutes } from "../admin/routes";
import { ShelfPage } from "../library/ShelfPage";
import { listOf, type Shelf } from "../library/shelves";
import { settingsRoutes } from "../settings/routes";
import { Loading } from "../ui/States";
import { Crashed, NotFound } from "./Dead";
import { Setup, SignInByLink } from "./Doorway";
import { Shell } from "./Shell";

function shelfRoutes(shelf: Shelf, lazy: RouteObject["lazy"]): RouteObject {
  const halves = (["streaming", "ordinary"] as const).map((kind) => ({
    path: kind,
    element: <ShelfPage key={listOf(shelf, kind)} shelf={shelf} kind={kind} />,
  }));
  const index = { index: true, element: <Navigate to={listOf(shelf, "streaming")} replace /> };
  return { path: shelf, children: [index, ...halves, { path: ":id", lazy }] };
}

const pages: RouteObject[] = [
  { index: true, element: <Navigate to="/dashboards" replace /> },
  shelfRoutes("dashboards", () => import("../dashboard/DashboardPage")),
  shelfRoutes("queries", () => import("../editor/QueryPage")),
  { path: "topics", lazy: () => import("../topics/TopicsPage") },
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
