import { Signal } from "./signal";
import { slot } from "./storage";

export type Theme = "light" | "dark";

const saved = slot("localStorage", "postern.theme");

export const theme = new Signal<Theme>("light");
theme.listen((value) => {
  document.documentElement.dataset.theme = value;
});

export function asTheme(text: string | null): Theme | undefined {
  return text === "light" || text === "dark" ? text : undefined;
}

export function savedTheme(): Theme | undefined {
  return asTheme(saved.get());
}

export function systemTheme(): Theme {
  return matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
}

export function chooseTheme(choice: Theme): void {
  saved.set(choice);
  theme.set(choice);
}
