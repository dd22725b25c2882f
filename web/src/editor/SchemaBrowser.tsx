import { ChevronDown, ChevronRight, TextCursorInput } from "lucide-react";
import { useState, type ReactNode } from "react";
import { Button } from "../ui/Button";
import { SearchBox } from "../ui/Fields";
import { matching } from "../ui/matching";
import { Problem } from "../ui/Notice";
import { Empty, Loaded, Loading } from "../ui/States";
import { quoted } from "./sql";
import type { Sources } from "./useSources";

interface Props {
  noun: "topics" | "tables";
  sources: Sources;
  empty: ReactNode;
  insert: (sql: string) => void;
}

export function SchemaBrowser({ noun, sources, empty, insert }: Props): ReactNode {
  const [search, setSearch] = useState("");
  const [toggled, setToggled] = useState(new Map<string, boolean>());
  const matches = ({ name }: { name: string }) => matching([name], search, String).length > 0;
  const found = sources.list.filter((source) => matches(source) || source.columns?.some(matches));

  const entry = (source: Sources["list"][number]) => {
    const { name, columns, error } = source;
    const isOpen = toggled.get(name) ?? (!!columns && (found.length === 1 || !matches(source)));
    const toggle = () => {
      sources.open(name);
      setToggled(new Map(toggled).set(name, !isOpen));
    };
    return (
      <li key={name}>
        <div className="source">
          <button type="button" className="entry strong" aria-expanded={isOpen} onClick={toggle}>
            {isOpen ? <ChevronDown /> : <ChevronRight />}
            <span title={name}>{name}</span>
          </button>
          <Button
            look="quiet"
            icon={TextCursorInput}
            label={`Insert ${name}`}
            onClick={() => insert(source.sql)}
          />
        </div>
        {isOpen && !columns && (error ? <Problem error={error} /> : <Loading />)}
        {isOpen && columns && (
          <ul>
            {(matches(source) ? columns : columns.filter(matches)).map((column) => (
              <li key={column.name}>
                <button
                  type="button"
                  className="entry column"
                  title={`Insert ${column.name}: ${column.type}`}
                  onClick={() => insert(quoted(column.name))}
                >
                  <span>{column.name}</span>
                  <span className="hint">{column.type}</span>
                </button>
              </li>
            ))}
          </ul>
        )}
      </li>
    );
  };
  return (
    <Loaded read={sources.read}>
      {() =>
        sources.list.length === 0 ? (
          empty
        ) : (
          <>
            <SearchBox label={`Search ${noun} and columns`} value={search} onChange={setSearch} />
            {found.length === 0 && <Empty title="Nothing matches" />}
            <ul className="sources">{found.map(entry)}</ul>
          </>
        )
      }
    </Loaded>
  );
}
