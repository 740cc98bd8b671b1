import { Signal, useSignal } from "../signal";
import { Icon } from "./icon";
import { describeError } from "./states";

const SHOWN_MS = 6000;

const current = new Signal<{ text: string; isError: boolean } | undefined>(undefined);
let timer: number | undefined;

function show(text: string, isError: boolean): void {
  current.set({ text, isError });
  clearTimeout(timer);
  timer = setTimeout(() => current.set(undefined), SHOWN_MS);
}

export const toast = (text: string): void => show(text, false);
export const toastError = (error: Error): void => show(describeError(error), true);

export function Toasts() {
  const shown = useSignal(current);
  return (
    <div class="toasts" role="status">
      {shown && (
        <div class={shown.isError ? "toast bad" : "toast good"}>
          <Icon name={shown.isError ? "alert" : "check"} />
          {shown.text}
        </div>
      )}
    </div>
  );
}
