import { BarChart, LineChart, PieChart, ScatterChart } from "echarts/charts";
import { GridComponent, LegendComponent } from "echarts/components";
import { MarkAreaComponent, TooltipComponent } from "echarts/components";
import { init, setPlatformAPI, use as register, type ECharts } from "echarts/core";
import { CanvasRenderer } from "echarts/renderers";
import { useEffect, useRef, type ReactNode } from "react";
import { useTheme } from "../app/theme";
import { counted, formatClock } from "../format";
import { Caveats } from "../results/Caveats";
import { viewNames, type Mapping, type Result, type ViewType } from "../results/views";
import { optionsOf } from "./options";
import { plotOf, type Plot } from "./plot";

register([BarChart, LineChart, PieChart, ScatterChart, CanvasRenderer]);
register([GridComponent, LegendComponent, MarkAreaComponent, TooltipComponent]);

// Chromium keeps every text that was ever measured, and a live chart has new figures each second.
// Measuring all digits as zeros leaves a few shapes of text.
const ruler = document.createElement("canvas").getContext("2d") as CanvasRenderingContext2D;
setPlatformAPI({
  measureText(text, font = ruler.font) {
    ruler.font = font;
    return ruler.measureText(text.replace(/\d/g, "0"));
  },
});

interface Props {
  label: string;
  type: ViewType;
  mapping: Mapping;
  result: Result;
}

function Canvas({ label, type, mapping, result, plot }: Props & { plot: Plot }): ReactNode {
  const element = useRef<HTMLDivElement>(null);
  const chart = useRef<ECharts>(null);
  const theme = useTheme();
  useEffect(() => {
    if (!element.current) return;
    const made = init(element.current);
    const observer = new ResizeObserver(() => made.resize());
    observer.observe(element.current);
    chart.current = made;
    return () => {
      observer.disconnect();
      made.dispose();
    };
  }, []);
  useEffect(() => {
    if (!element.current) return;
    const style = getComputedStyle(element.current);
    const colours = { text: style.color, line: style.borderColor, surface: style.backgroundColor };
    // Merged, so that what was hidden in the legend stays hidden.
    chart.current?.setOption(optionsOf(type, mapping, plot, colours), { replaceMerge: "series" });
  }, [type, mapping, plot, theme]);

  const description = [
    `${label}: ${viewNames[type].toLowerCase()} chart of ${mapping.y.join(", ")} by ${mapping.x}`,
    counted(result.rows?.length ?? 0, "row"),
    ...plot.holes.map((h) => `${h.name} from ${formatClock(h.from)} to ${formatClock(h.to)}`),
  ];
  return <div ref={element} className="chart" role="img" aria-label={description.join(". ")} />;
}

export default function Chart(props: Props): ReactNode {
  const { type, mapping, result } = props;
  const plot = plotOf(type, mapping, result);
  return (
    <>
      <Caveats result={result} notes={plot.notes} />
      <Canvas
        key={[type, plot.axis, plot.mayJoin, mapping.stacked].join()}
        {...props}
        plot={plot}
      />
    </>
  );
}
