import type { ComponentProps, ReactNode } from "react";
import { Outlet } from "react-router";
import { PageTabs } from "../ui/Page";
import "./section.css";

/** Pages under a row of tabs, as Settings and Admin are. */
export function Section(tabs: ComponentProps<typeof PageTabs>): ReactNode {
  return (
    <div className="section">
      <div className="section-tabs">
        <PageTabs {...tabs} />
      </div>
      <Outlet />
    </div>
  );
}
