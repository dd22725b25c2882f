// From points to ECharts' settings. Names go in through functions, as it reads strings as templates.
import type { EChartsCoreOption } from "echarts/core";
import { counted, formatShare, shortened } from "../format";
import { compareText } from "../results/values";
import type { Mapping, ViewType } from "../results/views";
import { mostSeries, type Plot, type Point } from "./plot";

export interface Colours {
  text: string;
  line: string;
  surface: string;
}

// Each stands out on both themes. Amber is kept for holes.
const palette = [
  "#4c7ef3", "#14a38b", "#e0608e", "#8f6be8", "#ef7d3b",
  "#2eaadc", "#7aa830", "#c45ad1", "#d9534f", "#7c8aa3",
]; // prettier-ignore
const holeColour = "#e0a11b";
const fontFamily = '"Inter Variable", system-ui, sans-serif';
const colourAt = (index: number) => palette[index % palette.length] ?? "";
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 6 });
const labelOf = (name: string) => shortened(name, 24);

interface Hovered {
  /** Its index would not do: the holes keep theirs when a series is added after them. */
  seriesId: string;
  dataIndex: number;
}

function tip(heading: string, lines: { colour: string; name: string; figure: string }[]): Element {
  const element = (tag: string, text = "") =>
    Object.assign(document.createElement(tag), { textContent: text });
  const box = element("div");
  box.className = "chart-tip";
  box.append(element("p", heading));
  for (const { colour, name, figure } of lines) {
    const swatch = element("i");
    swatch.style.background = colour;
    box.append(swatch, element("span", name), element("b", figure));
  }
  return box;
}

function common(colours: Colours, hasLegend: boolean, tooltip: object): EChartsCoreOption {
  const textStyle = { color: colours.text, fontFamily, fontSize: 11.5 };
  return {
    animation: false,
    useUTC: true,
    textStyle,
    legend: {
      show: hasLegend,
      type: "scroll",
      bottom: 2,
      icon: "roundRect",
      itemWidth: 10,
      itemHeight: 10,
      itemGap: 14,
      formatter: labelOf,
      textStyle,
      pageTextStyle: textStyle,
      pageIconColor: colours.text,
      pageIconSize: 10,
    },
    tooltip: {
      confine: true,
      padding: 0,
      borderWidth: 0,
      backgroundColor: "transparent",
      shadowColor: "transparent",
      transitionDuration: 0,
      textStyle: { fontFamily },
      ...tooltip,
    },
  };
}

function pie(plot: Plot, colours: Colours): EChartsCoreOption {
  const [series] = plot.series;
  const all = (series?.points ?? [])
    .flatMap(({ y, row }) =>
      row && y !== null && y >= 0
        ? [{ name: plot.heading(row), value: y, figure: series?.figure(row) ?? "" }]
        : [],
    )
    .sort((a, b) => b.value - a.value);
  const sum = (some: typeof all) => some.reduce((total, { value }) => total + value, 0);
  // By name, so that slices keep their places and colours as they overtake each other.
  const slices = all.slice(0, mostSeries).sort((a, b) => compareText(a.name, b.name));
  const rest = all.slice(mostSeries);
  if (rest.length > 0) {
    const value = sum(rest);
    slices.push({ name: counted(rest.length, "other"), value, figure: compact.format(value) });
  }
  const total = sum(all);
  const formatter = ({ dataIndex }: Hovered) => {
    const { name = "", figure = "", value = 0 } = slices[dataIndex] ?? {};
    return tip(formatShare(total && value / total), [
      { colour: colourAt(dataIndex), name, figure },
    ]);
  };
  return {
    ...common(colours, true, { trigger: "item", formatter }),
    series: {
      id: "pie",
      type: "pie",
      top: 6,
      bottom: 30,
      radius: ["46%", "80%"],
      minShowLabelAngle: 10,
      stillShowZeroSum: false,
      percentPrecision: 1,
      itemStyle: { borderColor: colours.surface, borderWidth: 2, borderRadius: 3 },
      label: { color: colours.text, formatter: "{d}%" },
      labelLine: { length: 6, length2: 6 },
      data: slices.map(({ name, value }, index) => ({
        name,
        value,
        itemStyle: { color: colourAt(index) },
      })),
    },
  };
}

/** A point with no neighbour has no line to show it. */
function withLoneDots(points: Point[]): unknown[] {
  return points.map(({ x, y }, index) =>
    y !== null && points[index - 1]?.y == null && points[index + 1]?.y == null
      ? { value: [x, y], symbol: "circle" }
      : [x, y],
  );
}

function holeMarks({ holes }: Plot, colours: Colours): object {
  // On a series of its own, which the legend cannot hide, and whose points stretch the axis.
  return {
    id: "holes",
    type: "line",
    silent: true,
    tooltip: { show: false },
    data: holes.map(({ to }) => [to, null]),
    markArea: {
      silent: true,
      itemStyle: {
        color: `${holeColour}2b`,
        borderColor: `${holeColour}99`,
        borderWidth: 1,
        borderType: "dashed",
      },
      label: { position: "top", distance: 2, color: colours.text, fontWeight: 600 },
      data: holes.map(({ name, from, to }) => [{ name, xAxis: from }, { xAxis: to }]),
    },
  };
}

function axes(type: ViewType, plot: Plot, colours: Colours): EChartsCoreOption {
  const lineStyle = { color: colours.line };
  const clock = "{HH}:{mm}:{ss}";
  const along = {
    time: {
      type: "time",
      splitNumber: 4,
      axisLabel: {
        formatter: { day: "{d} {MMM}", second: clock, millisecond: `${clock}.{SSS}` },
      },
    },
    number: { type: "value", scale: true, axisLabel: {} },
    other: { type: "category", data: plot.categories, axisLabel: { formatter: labelOf } },
  }[plot.axis];
  return {
    grid: {
      top: 20,
      right: 16,
      bottom: plot.series.length > 1 ? 32 : 10,
      left: 14,
      outerBoundsMode: "same",
      outerBoundsContain: "axisLabel",
    },
    xAxis: {
      ...along,
      axisLabel: { ...along.axisLabel, color: colours.text, hideOverlap: true },
      axisLine: { lineStyle },
      axisTick: { show: false },
      splitLine: { show: false },
    },
    yAxis: {
      type: "value",
      scale: type === "scatter",
      splitNumber: 4,
      axisLabel: { color: colours.text, formatter: (value: number) => compact.format(value) },
      axisLine: { show: false },
      axisTick: { show: false },
      splitLine: { lineStyle },
    },
  };
}

export function optionsOf(
  type: ViewType,
  { stacked }: Mapping,
  plot: Plot,
  colours: Colours,
): EChartsCoreOption {
  if (type === "pie") return pie(plot, colours);
  const isJoined = (type === "line" || type === "area") && plot.mayJoin;
  const formatter = (hovered: Hovered | Hovered[]) => {
    const found = [hovered].flat().flatMap(({ seriesId, dataIndex }) => {
      const index = Number(seriesId);
      const series = plot.series[index];
      const row = series?.points[dataIndex]?.row;
      if (!series || !row) return [];
      return [{ row, colour: colourAt(index), name: series.name, figure: series.figure(row) }];
    });
    return found[0] ? tip(plot.heading(found[0].row), found) : "";
  };
  const looks = isJoined
    ? {
        type: "line",
        symbol: "none",
        symbolSize: 5,
        lineStyle: { width: 1.75 },
        areaStyle: type === "area" ? { opacity: stacked ? 0.35 : 0.16 } : undefined,
      }
    : { type: type === "bar" ? "bar" : "scatter", barMaxWidth: 56, symbolSize: 6 };
  const series = plot.series.map(({ name, points }, index) => ({
    ...looks,
    id: index,
    name,
    color: colourAt(index),
    stack: stacked ? "all" : undefined,
    emphasis: { disabled: true },
    progressive: 0,
    data: isJoined ? withLoneDots(points) : points.map(({ x, y }) => [x, y]),
  }));
  return {
    ...common(colours, series.length > 1, {
      trigger: type === "scatter" ? "item" : "axis",
      formatter,
    }),
    ...axes(type, plot, colours),
    series: plot.holes.length > 0 ? [...series, holeMarks(plot, colours)] : series,
  };
}
