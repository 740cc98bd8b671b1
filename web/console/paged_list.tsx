import type { ComponentChildren } from "preact";
import { Card } from "../shared/components/shell";
import { Async } from "../shared/components/states";
import { Pager, type Pages } from "../shared/components/table";

interface PagedListProps<Row> {
  of: Pages<Row>;
  ifEmpty: ComponentChildren;
  children: (rows: Row[]) => ComponentChildren;
}

export function PagedList<Row>({ of, ifEmpty, children }: PagedListProps<Row>) {
  return (
    <Card isFlush>
      <Async of={of}>{({ models }) => (models.length ? children(models) : ifEmpty)}</Async>
      <Pager of={of} />
    </Card>
  );
}
