// The frame of a page, and the boxes that its content goes in.
import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { Link, usePlace } from "../router";
import { useSignal } from "../signal";
import { chooseTheme, theme } from "../theme";
import { Button } from "./button";
import { Icon } from "./icon";

export interface Tab {
  to: string;
  label: string;
}

/** The current tab is the one that has most of the path. */
export function Tabs({ label, tabs }: { label: string; tabs: Tab[] }) {
  const { path } = usePlace();
  const current = tabs
    .filter(({ to }) => to === "/" || `${path}/`.startsWith(`${to}/`))
    .sort((a, b) => b.to.length - a.to.length)[0];
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map((tab) => (
        <Link key={tab.to} to={tab.to} isCurrent={tab === current}>
          {tab.label}
        </Link>
      ))}
    </nav>
  );
}

export function ThemeButton() {
  const other = useSignal(theme) === "dark" ? "light" : "dark";
  return (
    <Button
      kind="quiet"
      icon={other === "dark" ? "moon" : "sun"}
      label={`Use the ${other} theme`}
      onClick={() => chooseTheme(other)}
    />
  );
}

interface ShellProps {
  brand: ComponentChildren;
  tabs?: Tab[];
  tools?: ComponentChildren;
  footer?: ComponentChildren;
  children: ComponentChildren;
}

export function Shell({ brand, tabs, tools, footer, children }: ShellProps) {
  const main = useRef<HTMLElement>(null);
  const { path } = usePlace();
  const firstPath = useRef<string | undefined>(path);

  // A link that has led away from its own page leaves the focus nowhere.
  useEffect(() => {
    if (path === firstPath.current) return;
    firstPath.current = undefined;
    if (document.activeElement !== document.body) return;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [path]);

  return (
    <>
      <button type="button" class="button skip" onClick={() => main.current?.focus()}>
        Skip to content
      </button>
      <header class="top">
        <div class="top-row">
          <div class="brand">{brand}</div>
          {tabs && <Tabs label="Main" tabs={tabs} />}
          <div class="tools">{tools}</div>
        </div>
      </header>
      <main ref={main} tabIndex={-1} class="stack">
        {children}
      </main>
      {footer && <footer>{footer}</footer>}
    </>
  );
}

interface HeadingProps {
  title: string;
  back?: Tab;
  badge?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

/** Also names the browser's tab. */
export function Heading({ title, back, badge, actions, children }: HeadingProps) {
  useEffect(() => {
    document.title = title;
  }, [title]);
  return (
    <div class="heading">
      <div>
        {back && (
          <Link to={back.to} class="back">
            <Icon name="back" />
            {back.label}
          </Link>
        )}
        <div class="title">
          <h1>{title}</h1>
          {badge}
        </div>
        {children && <div class="muted">{children}</div>}
      </div>
      {actions && <div class="row">{actions}</div>}
    </div>
  );
}

interface CardProps {
  title?: string;
  actions?: ComponentChildren;
  /** With no padding, for a table. */
  isFlush?: boolean;
  children: ComponentChildren;
}

export function Card({ title, actions, isFlush, children }: CardProps) {
  return (
    <section class="card" aria-label={title}>
      {title && (
        <header>
          <h2>{title}</h2>
          {actions && <div class="row">{actions}</div>}
        </header>
      )}
      <div class={isFlush ? "flush" : "body stack"}>{children}</div>
    </section>
  );
}
