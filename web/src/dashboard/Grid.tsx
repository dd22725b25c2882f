import { useMutation } from "@tanstack/react-query";
import { GripVertical, MoveDiagonal2 } from "lucide-react";
import { useRef, useState, type CSSProperties, type ReactNode } from "react";
import type { KeyboardEvent, PointerEvent } from "react";
import { cache } from "../api/cache";
import { answer, api, type Schemas } from "../api/client";
import { Button } from "../ui/Button";
import { toast } from "../ui/Toasts";
import { dragged, gridColumns, inReadingOrder, nudged, type Gesture, type Place } from "./layout";
import { PanelMenu, titleOf } from "./PanelMenu";
import { dashboardRead, type Dashboard } from "./reads";

const arrows: Partial<Record<string, [number, number]>> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/** Shows a new layout at once, and saves one after the other. */
function useLayout({ id, panels }: Dashboard): [Place[], (layout: Place[]) => void] {
  const { queryKey } = dashboardRead(id);
  const save = useMutation({
    scope: { id: "layout" },
    mutationFn(layout: Place[]) {
      const body = {
        panels: layout.map(({ id, x, y, width, height }) => ({ id, x, y, width, height })),
      };
      return answer(api.PATCH("/api/dashboards/{id}", { params: { path: { id } }, body }));
    },
    async onSuccess(dashboard) {
      // A read that began before this would bring the old layout back.
      await cache.cancelQueries({ queryKey });
      cache.setQueryData(queryKey, dashboard);
    },
    onError(error) {
      toast(error.message, "danger");
      return cache.invalidateQueries({ queryKey });
    },
  });
  return [save.isPending ? save.variables : panels, save.mutate];
}

interface Props {
  dashboard: Dashboard;
  editing: boolean;
  /** What a panel shows. */
  children: (panel: Schemas["Panel"]) => ReactNode;
}

export function Grid({ dashboard, editing, children }: Props): ReactNode {
  const grid = useRef<HTMLDivElement>(null);
  const [layout, save] = useLayout(dashboard);
  const [drag, setDrag] = useState<{ id: number; x: number; y: number; layout?: Place[] }>();
  const [announcement, announce] = useState("");
  const placeOf = (panel: Place, among = drag?.layout ?? layout) =>
    among.find(({ id }) => id === panel.id) ?? panel;

  const handlers = (panel: Place, gesture: Gesture) => ({
    onPointerDown(event: PointerEvent) {
      if (event.button !== 0) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      setDrag({ id: panel.id, x: event.pageX, y: event.pageY });
    },
    onPointerMove(event: PointerEvent) {
      if (!drag || !grid.current) return;
      const { gap, gridAutoRows } = getComputedStyle(grid.current);
      const column = (grid.current.clientWidth + parseFloat(gap)) / gridColumns;
      const row = parseFloat(gridAutoRows) + parseFloat(gap);
      const dx = Math.round((event.pageX - drag.x) / column);
      const dy = Math.round((event.pageY - drag.y) / row);
      setDrag({ ...drag, layout: dragged(layout, panel.id, gesture, dx, dy) });
    },
    onPointerUp() {
      if (drag?.layout) save(drag.layout);
      setDrag(undefined);
    },
    onLostPointerCapture: () => setDrag(undefined),
    onKeyDown(event: KeyboardEvent) {
      const step = arrows[event.key];
      if (!step) return;
      event.preventDefault();
      const next = nudged(layout, panel.id, gesture, ...step);
      const { x, y, width, height } = placeOf(panel, next);
      announce(`Column ${x + 1}, row ${y + 1}, ${width} wide, ${height} high`);
      save(next);
    },
  });

  return (
    <div ref={grid} className={editing ? "grid editing" : "grid"}>
      {inReadingOrder(dashboard.panels).map((panel) => {
        const { x, y, width, height } = placeOf(panel);
        const title = titleOf(panel);
        const style = { "--x": x + 1, "--y": y + 1, "--width": width, "--height": height };
        return (
          <article
            key={panel.id}
            className={`card flush panel ${drag?.id === panel.id ? "lifted" : ""}`}
            data-type={panel.content?.visualization.type}
            style={style as CSSProperties}
            aria-label={title}
          >
            <div className="panel-head">
              {editing && (
                <Button
                  look="quiet"
                  className="mover"
                  icon={GripVertical}
                  label={`Move ${title}: drag, or use the arrow keys`}
                  {...handlers(panel, "move")}
                />
              )}
              <h2 title={title}>{title}</h2>
              <PanelMenu dashboard={dashboard} panel={panel} />
            </div>
            {children(panel)}
            {editing && (
              <Button
                look="quiet"
                className="resizer"
                icon={MoveDiagonal2}
                label={`Resize ${title}: drag, or use the arrow keys`}
                {...handlers(panel, "resize")}
              />
            )}
          </article>
        );
      })}
      <p className="unseen" aria-live="polite">
        {announcement}
      </p>
    </div>
  );
}
