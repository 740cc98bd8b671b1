// Numbers and times for people, in the language of the pages and the reader's time zone.
import { now } from "./clock";

const LOCALE = "en";

const whole = new Intl.NumberFormat(LOCALE, { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat(LOCALE, { notation: "compact", maximumFractionDigits: 1 });
const percent = new Intl.NumberFormat(LOCALE, { style: "percent", maximumFractionDigits: 1 });
const relative = new Intl.RelativeTimeFormat(LOCALE);
const moment = new Intl.DateTimeFormat(LOCALE, {
  dateStyle: "medium",
  timeStyle: "medium",
  hourCycle: "h23",
});

const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1],
] as const;

export const formatCount = (count: number): string => whole.format(count);
export const formatCompact = (count: number): string => compact.format(count);
export const formatTime = (time: string | number): string => moment.format(new Date(time));

/** Today's have no date, and this year's no year. */
export function formatShortTime(time: string): string {
  const [at, today] = [new Date(time), new Date(now())];
  if (at.getFullYear() !== today.getFullYear()) return formatTime(time);
  const clock = at.toLocaleTimeString(LOCALE, { hourCycle: "h23" });
  if (at.toDateString() === today.toDateString()) return clock;
  return `${at.toLocaleDateString(LOCALE, { month: "short", day: "numeric" })}, ${clock}`;
}

/** A rare failure must not read as none, nor a rare success as all. */
export function formatPercent(fraction: number): string {
  if (fraction > 0 && fraction < 0.001) return "<0.1%";
  if (fraction > 0.999 && fraction < 1) return ">99.9%";
  return percent.format(fraction);
}

export function formatLatency(ms: number | null): string {
  if (ms === null) return "–";
  return ms < 999.5 ? `${whole.format(ms)} ms` : `${compact.format(ms / 1000)} s`;
}

/** "5 minutes ago", or "in 2 hours". */
export function formatRelative(time: string): string {
  const seconds = (Date.parse(time) - now()) / 1000;
  if (seconds <= 1 && seconds > -5) return "just now";
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? UNITS[3];
  return relative.format(Math.round(seconds / size), unit);
}

/** "1 event", "2 events". */
export function plural(count: number, one: string, many = `${one}s`): string {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

/** Marks a count that the server has cut short. */
export const orMore = (count: string, isCutShort = false): string =>
  count + (isCutShort ? "+" : "");

/** The API's messages are phrases. */
export function sentence(phrase: string): string {
  return phrase.charAt(0).toUpperCase() + phrase.slice(1) + (/[.!?]$/.test(phrase) ? "" : ".");
}
