import { useQueries, useQuery } from "@tanstack/react-query";
import { RefreshCw } from "lucide-react";
import type { ReactNode } from "react";
import { useParams } from "react-router";
import { answer, api, isRefusal } from "../api/client";
import { NotFound } from "../app/Dead";
import { formatClock } from "../format";
import { Button } from "../ui/Button";
import { Page } from "../ui/Page";
import { Loaded } from "../ui/States";
import { Frame } from "./Frame";
import { dashboardRead, type Dashboard } from "./reads";
import { StreamingDashboard } from "./StreamingDashboard";

function OrdinaryDashboard({ dashboard }: { dashboard: Dashboard }): ReactNode {
  const ids = [...new Set(dashboard.panels.flatMap(({ content }) => content?.query ?? []))];
  const reads = useQueries({
    queries: ids.map((id) => ({
      queryKey: ["execution", id],
      queryFn: () => answer(api.POST("/api/queries/{id}/execute", { params: { path: { id } } })),
      gcTime: 0,
      meta: { runsSql: true },
    })),
  });
  const times = reads.map((read) => read.dataUpdatedAt).filter(Boolean);
  const controls = (
    <>
      {times.length > 0 && (
        <span className="hint">As of {formatClock(Math.min(...times))} UTC</span>
      )}
      <Button
        look="primary"
        icon={RefreshCw}
        busy={reads.some((read) => read.isFetching)}
        onClick={() => reads.forEach((read) => void read.refetch())}
      >
        Refresh
      </Button>
    </>
  );
  const outcomeOf = (query: number) => {
    const read = reads[ids.indexOf(query)];
    return { result: read?.data, error: read?.error };
  };
  return <Frame dashboard={dashboard} controls={controls} outcomeOf={outcomeOf} />;
}

export function Component(): ReactNode {
  const { id = "" } = useParams();
  const isId = /^\d{1,15}$/.test(id);
  const read = useQuery({ ...dashboardRead(Number(id)), enabled: isId });
  if (!isId) return <NotFound />;
  if (!read.data || (read.error && !isRefusal(read.error, "unreachable"))) {
    return (
      <Page title="Dashboard">
        <Loaded read={read}>{() => null}</Loaded>
      </Page>
    );
  }
  const Kind = read.data.kind === "streaming" ? StreamingDashboard : OrdinaryDashboard;
  return <Kind key={id} dashboard={read.data} />;
}
