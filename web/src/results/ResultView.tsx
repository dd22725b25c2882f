import { ChartNoAxesCombined, Snowflake } from "lucide-react";
import { lazy, memo, Suspense, type CSSProperties, type ReactNode } from "react";
import { formatCount } from "../format";
import { Empty, Loading } from "../ui/States";
import { Caveats } from "./Caveats";
import { ResultTable } from "./ResultTable";
import { figureOf, textOf } from "./values";
import { flawOf, mappingOf, type Mapping, type Result, type View } from "./views";

function NoChart(): ReactNode {
  return (
    <Empty icon={ChartNoAxesCombined} title="Charts could not be loaded">
      The server was away, or has been upgraded. Save any changes, and reload the page.
    </Empty>
  );
}

// A failure would otherwise take the whole page, and an editor's changes with it.
const Chart = lazy(() => import("../charts/Chart").catch(() => ({ default: NoChart })));

function Counter({ result, mapping }: { result: Result; mapping: Mapping }): ReactNode {
  const index = result.columns?.findIndex(({ name }) => name === mapping.y[0]) ?? -1;
  const column = result.columns?.[index];
  const value = result.rows?.[0]?.[index] ?? null;
  const figure =
    column && value !== null
      ? `${mapping.prefix}${figureOf(value, column)}${mapping.suffix}`
      : "No value";
  const count = result.rows?.length ?? 0;
  return (
    <>
      <Caveats
        result={result}
        notes={count > 1 ? [`The first of ${formatCount(count)} rows`] : []}
      />
      <div className="counter" style={{ "--characters": figure.length } as CSSProperties}>
        <p className="counter-figure" title={textOf(value)}>
          {figure}
        </p>
        {mapping.label && <p className="muted">{mapping.label}</p>}
      </div>
    </>
  );
}

interface Props {
  label: string;
  view: View;
  result: Result;
}

function drawn({ label, view, result }: Props): ReactNode {
  const { columns, rows } = result;
  if (!columns || !rows) {
    return (
      <Empty icon={Snowflake} title="Cold">
        Nobody is streaming this.
      </Empty>
    );
  }
  const withCaveats = (content: ReactNode) => (
    <>
      <Caveats result={result} />
      {content}
    </>
  );
  if (view.type === "table") return withCaveats(<ResultTable label={label} result={result} />);
  if (rows.length === 0) return withCaveats(<Empty title="No rows" />);
  const mapping = mappingOf(view, columns);
  const flaw = flawOf(view.type, mapping, columns);
  if (flaw) {
    return (
      <Empty icon={ChartNoAxesCombined} title="Nothing to draw">
        {flaw}
      </Empty>
    );
  }
  if (view.type === "counter") return <Counter result={result} mapping={mapping} />;
  return (
    <Suspense fallback={<Loading />}>
      <Chart label={label} type={view.type} mapping={mapping} result={result} />
    </Suspense>
  );
}

/** One view of one result, with its caveats. It fills its parent. */
export const ResultView = memo(function ResultView(props: Props): ReactNode {
  return <div className="view">{drawn(props)}</div>;
});
