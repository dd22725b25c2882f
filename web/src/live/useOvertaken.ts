import { useEffect } from "react";
import { isRefusal } from "../api/client";

/** Forgets a start that found no slot once the obstacle says so, as that goes when one comes free. */
export function useOvertaken(
  start: { error: Error | null; reset: () => void },
  obstacle: object | undefined,
): void {
  const { error, reset } = start;
  const isOvertaken = obstacle !== undefined && isRefusal(error, "no_slot");
  useEffect(() => {
    if (isOvertaken) reset();
  }, [isOvertaken, reset]);
}
