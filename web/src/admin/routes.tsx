import { Navigate, type RouteObject } from "react-router";
import { Needs } from "../app/Dead";
import { lazyPage } from "../settings/routes";
import { Section } from "../settings/Section";

const tabs = [
  ["/admin/streams", "Streaming Queries"],
  ["/admin/pipelines", "Pipelines"],
  ["/admin/jobs", "Jobs"],
  ["/admin/audit", "Audit log"],
] as const;

export const adminRoutes: RouteObject = {
  path: "admin",
  element: <Needs permission="admin" />,
  children: [
    { index: true, element: <Navigate to="streams" replace /> },
    {
      element: <Section label="Admin" tabs={tabs} />,
      children: [
        lazyPage("streams", "Streams", () => import("./Streams")),
        lazyPage("pipelines", "Pipelines", () => import("./Pipelines")),
        lazyPage("pipelines/:id", "Pipeline", () => import("./Pipeline")),
        lazyPage("jobs", "Jobs", () => import("./Jobs")),
        lazyPage("jobs/:id", "Job", () => import("./Job")),
        lazyPage("audit", "Audit", () => import("./Audit")),
      ],
    },
  ],
};
