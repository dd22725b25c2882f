import { useSyncExternalStore } from "react";

let reachable = true;
const listeners = new Set<() => void>();

function note(answered: boolean): void {
  if (reachable === answered) return;
  reachable = answered;
  for (const listener of listeners) listener();
}

export const noteAnswer = (): void => note(true);
export const noteSilence = (): void => note(false);

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Whether the latest request was answered. */
export function useReachable(): boolean {
  return useSyncExternalStore(subscribe, () => reachable);
}
