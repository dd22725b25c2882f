import { X } from "lucide-react";
import { useId, useLayoutEffect, useRef, type ReactNode } from "react";
import { Button } from "./Button";
import { Problem } from "./Notice";

interface Props {
  title: string;
  wide?: boolean;
  onClose: () => void;
  children: ReactNode;
}

/** Open for as long as it is rendered. The browser traps the focus, and gives it back. */
export function Dialog({ title, wide, onClose, children }: Props): ReactNode {
  const element = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>(":is(input, select, textarea):enabled")?.focus();
    return () => dialog?.close();
  }, []);
  return (
    <dialog
      ref={element}
      className={wide ? "dialog wide" : "dialog"}
      aria-labelledby={titleId}
      onCancel={(event) => {
        event.preventDefault();
        event.stopPropagation();
        onClose();
      }}
    >
      <div className="dialog-head">
        <h2 id={titleId}>{title}</h2>
        <Button look="quiet" icon={X} label="Close" onClick={onClose} />
      </div>
      {children}
    </dialog>
  );
}

interface FormProps extends Props {
  /** The words on its main button. */
  verb: string;
  danger?: boolean;
  /** The request that submitting makes, from `useChange` with `showsError`. */
  change?: { isPending: boolean; error: Error | null };
  onSubmit: () => void;
  /** More buttons, at the start of the footer. */
  extra?: ReactNode;
}

/** A form in a dialog. With only a sentence inside, it asks for confirmation. */
export function FormDialog(props: FormProps): ReactNode {
  const { verb, danger, change, onSubmit, extra, children, ...dialog } = props;
  return (
    <Dialog {...dialog}>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          event.stopPropagation();
          onSubmit();
        }}
      >
        {children}
        <Problem error={change?.error} />
        <div className="row dialog-foot">
          <div className="row grow">{extra}</div>
          <Button onClick={dialog.onClose}>Cancel</Button>
          <Button type="submit" look={danger ? "danger" : "primary"} busy={change?.isPending}>
            {verb}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
