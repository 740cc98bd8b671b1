import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useAction } from "../load";
import { Icon, type IconName } from "./icon";
import { toast, toastError } from "./toast";

const COPIED_MS = 1500;

interface ButtonProps {
  kind?: "primary" | "danger" | "quiet";
  type?: "button" | "submit";
  icon?: IconName;
  /** Names a button that shows only an icon. */
  label?: string;
  /** It keeps the focus meanwhile, as a disabled one would not. */
  isBusy?: boolean;
  disabled?: boolean;
  onClick?: () => void;
  children?: ComponentChildren;
}

export function Button({ kind, type, icon, label, isBusy, children, ...rest }: ButtonProps) {
  return (
    <button
      type={type ?? "button"}
      class={`button ${kind ?? ""} ${children ? "" : "square"}`}
      aria-label={label}
      title={label}
      aria-busy={isBusy}
      {...rest}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

/** Does one thing on the server, and says in a toast how that went. */
export function ActionButton({
  action,
  done,
  ...rest
}: ButtonProps & { action: () => Promise<unknown>; done: string }) {
  const { run, isBusy } = useAction(toastError);
  const act = () => run(() => action().then(() => toast(done)));
  return <Button {...rest} isBusy={isBusy} onClick={act} />;
}

/** Browsers have the clipboard's API only on HTTPS, and in a frame only if its parent says so. */
async function copy(text: string): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    const fill = (event: ClipboardEvent) => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", fill, { once: true });
    if (!document.execCommand("copy")) throw new Error("the browser does not allow copying");
  }
}

export function CopyButton({ text, what }: { text: string; what: string }) {
  const [isCopied, setCopied] = useState(false);
  useEffect(() => {
    const timer = isCopied ? setTimeout(() => setCopied(false), COPIED_MS) : undefined;
    return () => clearTimeout(timer);
  }, [isCopied]);
  return (
    <Button
      kind="quiet"
      icon={isCopied ? "check" : "copy"}
      label={isCopied ? "Copied" : `Copy ${what}`}
      onClick={() => copy(text).then(() => setCopied(true), toastError)}
    />
  );
}
