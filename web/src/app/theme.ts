import { useSyncExternalStore } from "react";

export type Theme = "light" | "dark";

const system = matchMedia("(prefers-color-scheme: dark)");
const listeners = new Set<() => void>();
const root = document.documentElement;

function apply(theme: string | null): void {
  root.dataset.theme = theme ?? (system.matches ? "dark" : "light");
  for (const listener of listeners) listener();
}

// Storage throws where the browser blocks it. A choice then lasts as long as the page.
function stored(): string | null {
  try {
    return localStorage.getItem("theme");
  } catch {
    return null;
  }
}

/** Choosing the system's own theme goes back to following the system. */
export function chooseTheme(theme: Theme): void {
  apply(theme);
  try {
    if ((theme === "dark") === system.matches) localStorage.removeItem("theme");
    else localStorage.setItem("theme", theme);
  } catch {
    return;
  }
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function useTheme(): Theme {
  return useSyncExternalStore(subscribe, () => (root.dataset.theme === "dark" ? "dark" : "light"));
}

apply(stored());
system.addEventListener("change", () => apply(stored()));
