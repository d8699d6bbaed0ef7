// The one place that talks to Plotly. Everything else only describes figures: `{ traces, layout }`.

import { h } from "../core/dom.js";
import { pageSignal } from "../core/lifetime.js";
import { template } from "./style.js";

const TOUCH = matchMedia("(pointer: coarse), (width < 640px)");

/** On a touch screen a swipe scrolls the page, unless Zoom or Pan is switched on. */
function config(Plotly, filename) {
  function tool(name, val, icon) {
    const click = (plot) => Plotly.relayout(plot, { dragmode: plot.layout.dragmode !== val && val });
    return { name, title: name, attr: "dragmode", val, icon, click };
  }
  const tools = TOUCH.matches
    ? [tool("Zoom", "zoom", Plotly.Icons.zoombox), tool("Pan", "pan", Plotly.Icons.pan)]
    : ["zoom2d", "pan2d"];
  return {
    displaylogo: false,
    showSendToCloud: false,
    showTips: false,
    displayModeBar: TOUCH.matches || "hover",
    modeBarButtons: [["toImage", ...tools, "resetScale2d"]],
    toImageButtonOptions: { format: "svg", filename },
  };
}

let library;

/** Plotly is large, so only a page with a figure loads it. */
export function loadPlotly() {
  library ??= new Promise((resolve, reject) => {
    function onerror() {
      library = undefined;
      reject(new Error("The plotting library did not load. Reload the page."));
    }
    const onload = () => resolve(window.Plotly);
    document.head.append(h("script", { src: "libraries/plotly/plotly.min.js", onload, onerror }));
  });
  return library;
}

/** Plotly reads some HTML in its labels, so users' text must pass through here. */
export function escapeHtml(text) {
  return String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** A figure that follows its element's size and the theme, and keeps the user's zoom when it is redrawn. */
export class Plot {
  #figure;
  #listening = false;
  #signal = pageSignal();

  constructor(name) {
    this.name = name;
    this.element = h("div.plot", { role: "figure", "aria-label": name });
    const observer = new ResizeObserver(() => this.#render());
    observer.observe(this.element);
    addEventListener("themechange", () => this.#render(), { signal: this.#signal });
    this.#signal.addEventListener("abort", () => {
      observer.disconnect();
      window.Plotly?.purge(this.element);
    });
  }

  /** A figure may also have a `height` in pixels, and `onZoom(range)` and `onClick(point)` handlers. */
  draw(figure) {
    this.#figure = figure;
    this.element.style.height = figure.height ? `${figure.height}px` : "";
    this.#render();
  }

  async #render() {
    if (!this.#figure) return;
    const Plotly = await loadPlotly();
    await new Promise((resolve) => setTimeout(resolve)); // a task for each figure, so input gets in between
    const { element } = this;
    if (this.#signal.aborted || !element.clientWidth) return;
    const layout = {
      template: template(element),
      width: element.clientWidth,
      height: element.clientHeight,
      uirevision: this.name,
      ...structuredClone(this.#figure.layout),
      ...(TOUCH.matches && { dragmode: false }),
    };
    await Plotly.react(element, this.#figure.traces, layout, config(Plotly, this.name));
    if (!this.#listening && !this.#signal.aborted) this.#listen();
  }

  #listen() {
    this.#listening = true;
    this.element.on("plotly_click", ({ points }) => this.#figure.onClick?.(points[0]));
    this.element.on("plotly_relayout", () => {
      const { autorange, range } = this.element.layout.xaxis ?? {};
      this.#figure.onZoom?.(autorange ? null : range);
    });
  }
}
