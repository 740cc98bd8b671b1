// The server's time, since a reader's own clock may be wrong.

let offset = 0;

export const now = (): number => Date.now() + offset;

/**
 * A reply's Date header names a second that overlaps the call. The offset moves only as far as that
 * demands, so it stays 0 for a clock that is right, however slow the call was.
 */
export function learnTime(date: string | null, sentAt: number): void {
  const second = Date.parse(date ?? "");
  if (Number.isNaN(second)) return;
  offset = Math.min(Math.max(offset, second - Date.now()), second + 1000 - sentAt);
}
