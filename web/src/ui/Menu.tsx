import type { LucideIcon } from "lucide-react";
import { useLayoutEffect, useRef, useState, type ComponentProps, type ReactNode } from "react";
import { Button } from "./Button";

export interface MenuItem {
  words: string;
  icon?: LucideIcon;
  run: () => void;
}

interface Props extends ComponentProps<typeof Button> {
  /** False stands for what this person may not do. */
  items: (MenuItem | false)[];
}

export function Menu({ items, ...button }: Props): ReactNode {
  const [open, setOpen] = useState(false);
  const opener = useRef<HTMLButtonElement>(null);
  const list = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!open || !list.current) return;
    if (list.current.getBoundingClientRect().left < 0) list.current.classList.add("from-left");
    list.current.querySelector("button")?.focus();
  }, [open]);

  const close = () => {
    opener.current?.focus();
    setOpen(false);
  };
  const step = (by: number) => {
    const buttons = [...(list.current?.querySelectorAll("button") ?? [])];
    const at = buttons.findIndex((each) => each === document.activeElement);
    buttons.at((at + by) % buttons.length)?.focus();
  };
  const keys: Partial<Record<string, () => void>> = {
    Escape: close,
    ArrowDown: () => step(1),
    ArrowUp: () => step(-1),
  };
  return (
    <div
      className="menu"
      // Safari gives a clicked button no focus, so the menu would close under the pointer.
      onMouseDown={(event) => event.preventDefault()}
      onBlur={(event) => {
        if (!event.currentTarget.contains(event.relatedTarget)) setOpen(false);
      }}
      onKeyDown={(event) => {
        if (!open || !keys[event.key]) return;
        event.preventDefault();
        keys[event.key]?.();
      }}
    >
      <Button
        ref={opener}
        aria-haspopup="menu"
        aria-expanded={open}
        onClick={open ? close : () => setOpen(true)}
        {...button}
      />
      {open && (
        <div ref={list} className="menu-list" role="menu">
          {items
            .filter((item) => item !== false)
            .map(({ words, icon, run }) => (
              <Button
                key={words}
                role="menuitem"
                tabIndex={-1}
                look="quiet"
                icon={icon}
                onClick={() => {
                  close();
                  run();
                }}
              >
                {words}
              </Button>
            ))}
        </div>
      )}
    </div>
  );
}
