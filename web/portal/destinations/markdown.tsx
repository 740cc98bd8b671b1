// As much Markdown as set-up instructions use. It makes elements, never HTML: the rest stays text.
import type { ComponentChildren } from "preact";
import { Code } from "../../shared/components/code";

const BLOCK = /^ *```[\s\S]*?^ *```|^#+ .*|(?:^(?! *```|#+ ).*\S.*\n?)+/gm;
const SPAN = /(`[^`]+`|\*\*[^*]+\*\*|\[[^\]]+\]\([^)\s]+\))/;
const ITEM = /^ *(?:[-*]|\d+\.) +/m;

export const isWebLink = (url: string): boolean => /^https?:\/\//i.test(url);

function span(text: string): ComponentChildren {
  if (text.startsWith("`")) return <code>{text.slice(1, -1)}</code>;
  if (text.startsWith("**")) return <strong>{spans(text.slice(2, -2))}</strong>;
  const [label = "", url = ""] = text.slice(1, -1).split("](");
  if (!isWebLink(url)) return label;
  return (
    <a href={url} target="_blank" rel="noreferrer">
      {label}
    </a>
  );
}

function spans(text: string): ComponentChildren {
  return text.split(SPAN).map((part, i) => (i % 2 ? span(part) : part));
}

function block(text: string): ComponentChildren {
  if (text.startsWith("#")) return <h2>{spans(text.replace(/^#+ /, ""))}</h2>;
  if (/^ *```/.test(text)) {
    return <Code what="example" text={text.split("\n").slice(1, -1).join("\n")} />;
  }
  const [lead = "", ...parts] = text.split(ITEM);
  const items = parts.map((part) => <li key={part}>{spans(part)}</li>);
  const first = Number.parseInt(text.slice(lead.length), 10);
  return [
    lead && <p key="lead">{spans(lead)}</p>,
    items.length > 0 && (first ? <ol start={first}>{items}</ol> : <ul>{items}</ul>),
  ];
}

export function Markdown({ text }: { text: string }) {
  return <div class="prose">{text.replaceAll("\r", "").match(BLOCK)?.map(block)}</div>;
}
