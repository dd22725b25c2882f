import { Plus, SlidersHorizontal } from "lucide-react";
import { useState, type ReactNode } from "react";
import { counted } from "../format";
import { ResultView } from "../results/ResultView";
import { viewNames, type Result, type ViewType } from "../results/views";
import { Button } from "../ui/Button";
import { Menu } from "../ui/Menu";
import { nameOf, type DraftView } from "./draft";
import { ViewSettings } from "./ViewSettings";

interface Props {
  views: DraftView[];
  onChange: (views: DraftView[]) => void;
  result: Result | undefined;
  /** Shown while there is no result. */
  otherwise: ReactNode;
}

/** The editor's lower half: a tab for each view of the result. */
export function Views({ views, onChange, result, otherwise }: Props): ReactNode {
  const [chosen, setChosen] = useState(0);
  const [adjusting, setAdjusting] = useState(false);
  const index = Math.min(chosen, views.length - 1);
  const view = views[index];
  const add = (type: ViewType) => {
    onChange([...views, { type, name: viewNames[type], options: {} }]);
    setChosen(views.length);
    setAdjusting(type !== "table");
  };
  return (
    <section className="card flush views" aria-label="Result">
      <div className="row views-bar">
        <div className="tabs grow" role="group" aria-label="Views">
          {views.map((each, at) => (
            <button
              key={at}
              type="button"
              aria-current={at === index}
              onClick={() => setChosen(at)}
            >
              {nameOf(each)}
            </button>
          ))}
        </div>
        {result?.rows && <span className="hint">{counted(result.rows.length, "row")}</span>}
        <Button
          look="quiet"
          icon={SlidersHorizontal}
          aria-expanded={adjusting}
          onClick={() => setAdjusting(!adjusting)}
        >
          Adjust
        </Button>
        <Menu
          look="quiet"
          icon={Plus}
          items={Object.entries(viewNames).map(([type, words]) => ({
            words,
            run: () => add(type as ViewType),
          }))}
        >
          Add view
        </Menu>
      </div>
      <div className="views-body">
        {view && result ? (
          <ResultView key={index} label={nameOf(view)} view={view} result={result} />
        ) : (
          <div className="view">{otherwise}</div>
        )}
        {view && adjusting && (
          <ViewSettings
            view={view}
            columns={result?.columns ?? undefined}
            onChange={(changed) => onChange(views.with(index, changed))}
            onRemove={views.length > 1 ? () => onChange(views.toSpliced(index, 1)) : undefined}
          />
        )}
      </div>
    </section>
  );
}
