// What stands in for content that is missing, on its way, or could not be had.
import type { ComponentChildren } from "preact";
import { ApiError, isNotFound } from "../api";
import { sentence } from "../format";
import type { Loaded } from "../load";
import { Button } from "./button";
import { Icon, type IconName } from "./icon";

export type Tone = "good" | "bad" | "warn" | "info" | "neutral";

export function describeError(error: Error): string {
  const details = error instanceof ApiError ? error.details : [];
  return (details.length ? details : [error.message]).map(sentence).join(" ");
}

interface EmptyProps {
  title: string;
  icon?: IconName;
  action?: ComponentChildren;
  children?: ComponentChildren;
}

export function Empty({ title, icon = "inbox", action, children }: EmptyProps) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      {children && <p>{children}</p>}
      {action}
    </div>
  );
}

export function Loading() {
  return (
    <div class="loading" role="progressbar" aria-label="Loading">
      <span />
      <span />
      <span />
    </div>
  );
}

interface NoticeProps {
  tone: Tone;
  title?: string;
  action?: ComponentChildren;
  children?: ComponentChildren;
}

export function Notice({ tone, title, action, children }: NoticeProps) {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      <Icon name={tone === "good" ? "check" : "alert"} />
      <div>
        {title && <strong>{title} </strong>}
        {children}
      </div>
      {action}
    </div>
  );
}

export function ErrorNotice({ error }: { error?: Error }) {
  return error ? <Notice tone="bad">{describeError(error)}</Notice> : null;
}

/** Shows what useLoad() gave, or else why there is nothing yet. */
export function Async<T>({
  of: { data, error, reload },
  children,
}: {
  of: Loaded<T>;
  children: (data: T) => ComponentChildren;
}) {
  if (error && isNotFound(error)) {
    return <Empty title={sentence(error.message).slice(0, -1)} icon="search" />;
  }
  if (data !== undefined) {
    return (
      <>
        {error && (
          <Notice tone="warn" title="This may be out of date.">
            {describeError(error)}
          </Notice>
        )}
        {children(data)}
      </>
    );
  }
  if (!error) return <Loading />;
  return (
    <div role="alert">
      <Empty
        title="This could not be loaded"
        icon="alert"
        action={<Button onClick={reload}>Try again</Button>}
      >
        {describeError(error)}
      </Empty>
    </div>
  );
}
