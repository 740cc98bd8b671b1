import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { api, type Query } from "../api";
import { type Loaded, useLoad } from "../load";
import type { Listing } from "../models";
import { Link } from "../router";
import { Button } from "./button";

const PAGE_SIZE = 25;

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** Any of: "grow" to take the spare width and be cut short, "number", "wide" to hide on a phone. */
  class?: string;
}

interface TableProps<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  keyOf: (row: Row) => string;
  /** Makes the first cell a link, which a click anywhere in the row follows. */
  linkOf?: (row: Row) => string;
  isCurrent?: (row: Row) => boolean;
}

export function Table<Row>({ label, columns, rows, keyOf, linkOf, isCurrent }: TableProps<Row>) {
  const content = (row: Row, { cell }: Column<Row>, index: number) =>
    linkOf && index === 0 ? (
      <Link to={linkOf(row)} class="row-link" isCurrent={isCurrent?.(row)}>
        {cell(row)}
      </Link>
    ) : (
      cell(row)
    );
  return (
    <table aria-label={label}>
      <thead>
        <tr>
          {columns.map((column) => (
            <th key={column.title} scope="col" class={column.class}>
              {column.title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={keyOf(row)}>
            {columns.map((column, index) => (
              <td key={column.title} class={column.class}>
                {content(row, column, index)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export interface Pages<Row> extends Loaded<Listing<Row>> {
  /** Each is undefined at its end of the list. */
  previous?: () => void;
  next?: () => void;
}

/**
 * One page of a list. It goes back to the first when the query changes, and only the first is
 * refreshed. `extra` is asked at each load, for parameters that move with the clock.
 */
export function usePages<Row>(
  target: string,
  query: Query,
  { refreshMs, extra }: { refreshMs?: number; extra?: () => Query } = {},
): Pages<Row> {
  const key = JSON.stringify([target, query]);
  const [trail, setTrail] = useState({ key, cursors: [] as string[] });
  const cursors = trail.key === key ? trail.cursors : [];
  const cursor = cursors.at(-1);
  const loaded = useLoad(
    () => api.get<Listing<Row>>(target, { limit: PAGE_SIZE, ...query, ...extra?.(), next: cursor }),
    [key, cursor],
    cursor ? undefined : refreshMs,
  );
  const next = loaded.data?.pagination.next;
  return {
    ...loaded,
    previous: cursor ? () => setTrail({ key, cursors: cursors.slice(0, -1) }) : undefined,
    next: next ? () => setTrail({ key, cursors: [...cursors, next] }) : undefined,
  };
}

export function Pager({ of: { previous, next } }: { of: Pages<unknown> }) {
  if (!previous && !next) return null;
  return (
    <nav class="pager row end" aria-label="Pages">
      <Button disabled={!previous} onClick={previous}>
        Previous
      </Button>
      <Button disabled={!next} onClick={next}>
        Next
      </Button>
    </nav>
  );
}
