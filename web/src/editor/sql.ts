// What the editor knows of DuckDB's SQL.
import type { Completion, CompletionContext, CompletionResult } from "@codemirror/autocomplete";
import { SQLDialect } from "@codemirror/lang-sql";
import { ApiError } from "../api/client";
import type { Column } from "../results/values";

const keywords =
  "all analyse analyze and anti any array as asc asof asymmetric at between both by case cast " +
  "check collate column columns constraint create cross default deferrable desc describe " +
  "distinct do else end escape except exclude exists false fetch filter first following for " +
  "foreign from full glob group having ilike in initially inner intersect interval into is isnull " +
  "join lambda last lateral leading left like limit natural not notnull null nulls offset on only " +
  "or order outer over overlaps partition pivot placing positional preceding primary qualify " +
  "range recursive references replace returning right rows select semi show similar some " +
  "summarize symmetric table then to trailing true union unique unpack unpivot using values " +
  "variadic verbose when where window with";
const functions =
  "abs approx_count_distinct approx_quantile arg_max arg_min avg coalesce concat contains count " +
  "count_if date_diff date_trunc epoch epoch_ms floor greatest histogram json_extract_string " +
  "least length list lower max median min now nullif quantile_cont regexp_extract " +
  "regexp_matches round row_number split_part stddev strftime string_agg sum time_bucket " +
  "to_timestamp try_cast unnest upper";

export const duckdb = SQLDialect.define({
  keywords,
  builtin: functions,
  types: "bigint boolean date decimal double float integer json timestamp timestamptz varchar",
  doubleDollarQuotedStrings: true,
});

const reserved = new Set(keywords.split(" "));

export function quoted(name: string): string {
  const isPlain = /^[a-z_]\w*$/i.test(name) && !reserved.has(name.toLowerCase());
  return isPlain ? name : `"${name.replaceAll('"', '""')}"`;
}

/** A topic or a lake table. */
export interface Source {
  name: string;
  /** As SQL spells it. */
  sql: string;
  /** Missing until they have been read. */
  columns?: Column[];
}

export function isNamedIn(sql: string, source: Source): boolean {
  const text = sql.toLowerCase();
  return [source.sql, source.name].some((spelling) => text.includes(spelling.toLowerCase()));
}

const words: Completion[] = [
  ...keywords.split(" ").map((label) => ({ label })),
  ...functions.split(" ").map((label) => ({ label, detail: "function" })),
];

/** Tables after FROM and JOIN. Elsewhere the columns of the tables named so far, then words. */
export function complete(sources: Source[], context: CompletionContext): CompletionResult | null {
  const sql = context.state.doc.toString();
  const before = sql.slice(0, context.pos);
  const outsideText = before.replace(/'[^']*'|"[^"]*"|--[^\n]*\n/g, "");
  if (/['"]|--/.test(outsideText)) return null;
  const table = /\b(?:from|join)\s+([\w.-]*)$/i.exec(before)?.[1];
  if (table !== undefined) {
    const options = sources.map((source) => ({ label: source.name, apply: source.sql }));
    return { from: context.pos - table.length, options };
  }
  const word = context.matchBefore(/[\p{L}_][\p{L}\w]*/u);
  if (!word && !context.explicit && !/[a-z_"]\.$/i.test(before)) return null;
  const named = sources.filter((source) => isNamedIn(sql, source));
  const columns = (named.length > 0 ? named : sources)
    .flatMap((source) => source.columns ?? [])
    .map(({ name, type }) => ({
      label: name,
      apply: quoted(name),
      detail: type.slice(0, 24),
      boost: 1,
    }));
  const from = word?.from ?? context.pos;
  return { from, options: before[from - 1] === "." ? columns : [...columns, ...words] };
}

/** The word that an error points at. The server counts characters, and JavaScript counts halves. */
export function rangeOf(error: Error, sql: string): { from: number; to: number } | undefined {
  const position = error instanceof ApiError ? error.details.position : undefined;
  if (!position) return undefined;
  const { character } = position as { character: number };
  const from = Array.from(sql)
    .slice(0, character - 1)
    .join("").length;
  const word = /^("[^"]*"|[\p{L}\w]+|\S)/u.exec(sql.slice(from))?.[0] ?? "";
  return { from, to: from + word.length };
}
