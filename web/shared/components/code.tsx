import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { isJson, joinPieces, layOut } from "../json";
import { CopyButton } from "./button";

// The rest is shown without colour, since an element for each token would stall the page.
const COLOURED_PIECES = 5000;

interface CodeProps {
  /** Names the block, and its button. */
  what: string;
  text: string;
}

function Block({ what, text, children }: CodeProps & { children: ComponentChildren }) {
  return (
    <figure class="code" aria-label={what}>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so keys must reach it. */}
      <pre tabIndex={0}>{children}</pre>
      <CopyButton text={text} what={what} />
    </figure>
  );
}

export function Code(props: CodeProps) {
  return <Block {...props}>{props.text}</Block>;
}

function colour(text: string): ComponentChildren {
  if (!isJson(text)) return text;
  const pieces = layOut(text);
  const coloured = pieces.slice(0, COLOURED_PIECES).map(({ kind, text }, i) =>
    kind === "plain" ? (
      text
    ) : (
      <span key={i} class={kind}>
        {text}
      </span>
    ),
  );
  return [...coloured, joinPieces(pieces.slice(COLOURED_PIECES))];
}

/** Lays out JSON with every digit kept, and shows other text as it is. It copies the original. */
export function JsonView(props: CodeProps) {
  return <Block {...props}>{useMemo(() => colour(props.text), [props.text])}</Block>;
}
