import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useAction } from "../load";
import { Button } from "./button";
import { ErrorNotice } from "./states";

interface DialogProps {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
}

/** It is open for as long as it is rendered. */
export function Dialog({ title, onClose, children }: DialogProps) {
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    return () => dialog?.close(); // Which gives the focus back.
  }, []);
  return (
    <dialog ref={ref} aria-label={title} onClose={onClose}>
      <h2>{title}</h2>
      {children}
    </dialog>
  );
}

interface ConfirmProps extends DialogProps {
  /** On the button that goes ahead. */
  verb: string;
  isDangerous?: boolean;
  isDisabled?: boolean;
  /** The dialog closes once this succeeds, and otherwise shows why it did not. */
  action: () => Promise<unknown>;
}

export function Confirm({ verb, isDangerous, isDisabled, action, ...dialog }: ConfirmProps) {
  const { run, isBusy, error } = useAction();
  function submit(event: Event) {
    event.preventDefault();
    run(() => action().then(dialog.onClose));
  }
  return (
    <Dialog {...dialog}>
      <form class="stack" onSubmit={submit}>
        {dialog.children}
        <ErrorNotice error={error} />
        <div class="row end">
          <Button onClick={dialog.onClose}>Cancel</Button>
          <Button
            type="submit"
            kind={isDangerous ? "danger" : "primary"}
            isBusy={isBusy}
            disabled={isDisabled}
          >
            {verb}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
