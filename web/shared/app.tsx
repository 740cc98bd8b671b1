import { render, type VNode } from "preact";
import { Toasts } from "./components/toast";
import mark from "./mark.svg";
import "uplot/dist/uPlot.min.css";
import "./styles/tokens.css";
import "./styles/layout.css";
import "./styles/controls.css";
import "./styles/data.css";

/** Call startRouter() and set the theme first. */
export function startApp(app: VNode, favicon: string = mark): void {
  document.querySelector("link[rel=icon]")?.setAttribute("href", favicon);
  document.body.replaceChildren();
  render([app, <Toasts key="toasts" />], document.body);
}
