import { useMutation, type UseMutationResult } from "@tanstack/react-query";
import { useEffect, useRef } from "react";
import { toast } from "../ui/Toasts";
import { refresh } from "./cache";

interface Options<Data, Input> {
  /** Runs once what is shown has been read again, unless its dialog or page has been left. */
  then?: (data: Data, input: Input) => void;
  /** Announces that it worked. */
  says?: string;
  /** The caller shows the error, as a form does. Otherwise a toast has it. */
  showsError?: boolean;
}

/** A request that changes something. Whatever is shown is read again afterwards. */
export function useChange<Data, Input = void>(
  change: (input: Input) => Promise<Data>,
  { then, says, showsError }: Options<Data, Input> = {},
): UseMutationResult<Data, Error, Input> {
  const isShown = useRef(false);
  useEffect(() => {
    isShown.current = true;
    return () => {
      isShown.current = false;
    };
  }, []);
  return useMutation({
    mutationFn: change,
    // The input may be a password.
    gcTime: 0,
    async onSuccess(data, input) {
      await refresh();
      if (says) toast(says);
      if (isShown.current) then?.(data, input);
    },
    onError(error) {
      if (!showsError) toast(error.message, "danger");
      void refresh();
    },
  });
}
