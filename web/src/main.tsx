import "@fontsource-variable/inter";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/surfaces.css";
import "./app/app.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { createBrowserRouter } from "react-router";
import { RouterProvider } from "react-router/dom";
import { cache } from "./api/cache";
import { routes } from "./app/routes";

createRoot(document.getElementById("root") as HTMLElement).render(
  <QueryClientProvider client={cache}>
    <RouterProvider router={createBrowserRouter(routes)} />
  </QueryClientProvider>,
);
