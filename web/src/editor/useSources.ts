import { useQueries, useQuery, type UseQueryResult } from "@tanstack/react-query";
import { useState } from "react";
import { tableRead, tablesRead, topicsRead } from "../api/reads";
import type { Kind } from "../library/shelves";
import { isNamedIn, quoted, type Source } from "./sql";

export interface Sources {
  /** Of the list as a whole. */
  read: UseQueryResult;
  list: (Source & { error?: Error | null })[];
  /** Has a lake table's columns read. Those that the SQL names are read unasked. */
  open: (name: string) => void;
}

/** A profile's enabled topics, or the lake's tables. */
export function useSources(kind: Kind, profile: string, sql: string): Sources {
  const [opened, setOpened] = useState<string[]>([]);
  const isStreaming = kind === "streaming";
  const topics = useQuery({
    ...topicsRead(profile),
    enabled: isStreaming && profile !== "",
    // A stream learns new fields.
    refetchInterval: 15_000,
  });
  const tables = useQuery({ ...tablesRead, enabled: !isStreaming });
  const named = (isStreaming ? [] : (tables.data ?? [])).map(({ namespace, name }) => ({
    name: `${namespace}.${name}`,
    sql: [...namespace.split("."), name].map(quoted).join("."),
    read: tableRead(namespace, name),
  }));
  const details = useQueries({
    queries: named.map((table) => ({
      ...table.read,
      enabled: opened.includes(table.name) || isNamedIn(sql, table),
    })),
  });
  return {
    read: isStreaming ? topics : tables,
    list: isStreaming
      ? (topics.data ?? []).map(({ name, columns }) => ({ name, sql: quoted(name), columns }))
      : named.map((table, at) => ({
          ...table,
          columns: details[at]?.data?.columns,
          error: details[at]?.error,
        })),
    open: (name) => setOpened([...opened, name]),
  };
}
