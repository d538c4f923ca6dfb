import { fill, h, refresh, svg } from "../lib/dom.js";
import { compact, duration } from "../lib/format.js";
import { HISTORY_MS } from "../lib/rates.js";

/** @typedef {import("../lib/rates.js").Point} Point */

/** A young history is stretched over the chart, but no further than this. */
const MIN_SPAN_MS = 20_000;

/** The least round number above `value`, whose half is round too. @param {number} value */
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 1.2, 1.6, 2, 3, 4, 6, 8].find((step) => step * power >= value) ?? 10);
}

/** The stretches between gaps. @param {Point[]} points */
function stretches(points) {
  /** @type {Point[][]} */
  const all = [[]];
  for (const point of points) {
    if (Number.isNaN(point.value)) all.push([]);
    else all.at(-1)?.push(point);
  }
  return all.filter((stretch) => stretch.length > 1);
}

/**
 * A card with the latest value and its history. Pointing at the history shows the value then.
 * @param {{title: string, unit: string, hue: string, format?: (value: number) => string}} options
 */
export function chart({ title, unit, hue, format = compact }) {
  const figure = h("p", { class: "figure" });
  const note = h("p", { class: "note" });
  const plot = svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" });
  const marks = h("div", { class: "marks" });
  const axis = h("div", { class: "axis", "aria-hidden": "true" });
  const area = h("div", { class: "plot", "aria-hidden": "true" }, plot, marks);
  const element = h(
    "section",
    { class: `card chart ${hue}`, "aria-label": title },
    h("header", {}, h("h2", {}, title), note),
    figure,
    area,
    axis,
  );

  /** @type {{points: Point[], caption?: string, limit?: number}} */
  let shown = { points: [] };
  /** From 0 to 1 across the plot. @type {number | undefined} */
  let pointer;

  function draw() {
    const { points, caption = "", limit = NaN } = shown;
    const end = points.at(-1)?.at ?? 0;
    const span = Math.min(HISTORY_MS, Math.max(MIN_SPAN_MS, end - (points[0]?.at ?? 0)));
    const top = ceiling(1.1 * (Math.max(limit || 0, ...points.map((p) => p.value || 0)) || 1.5));
    const x = (/** @type {Point} */ point) => 100 - ((end - point.at) / span) * 100;
    const y = (/** @type {number} */ value) => 100 - (value / top) * 100;
    const pointedAt = end - (1 - (pointer ?? 1)) * span;
    const picked = points.find((point) => point.at >= pointedAt);
    const value = picked?.value ?? NaN;

    const level = (/** @type {string} */ kind, /** @type {number} */ at) =>
      svg("path", { class: kind, d: `M0 ${y(at)}H100` });
    const curves = stretches(points).flatMap((stretch) => {
      const line = `M${stretch.map((point) => `${x(point)} ${y(point.value)}`).join("L")}`;
      const left = Math.min(...stretch.map(x));
      return [
        svg("path", { class: "area", d: `${line}V100H${left}Z` }),
        svg("path", { class: "line", d: line }),
      ];
    });
    fill(
      plot,
      ...[0, top / 2, top].map((at) => level("grid", at)),
      ...curves,
      limit > 0 && level("limit", limit),
      picked && value >= 0 && svg("path", { class: "dot", d: `M${x(picked)} ${y(value)}h0` }),
    );
    refresh(marks, h("span", {}, format(top)), h("span", {}, format(top / 2)), h("span", {}, "0"));
    refresh(axis, h("span", {}, `${Math.round(span / 1000)} s ago`), h("span", {}, "now"));
    refresh(figure, h("strong", {}, value >= 0 ? format(value) : "–"), ` ${unit}`);
    refresh(note, picked && picked.at < end ? `${duration(end - picked.at)} ago` : caption);
  }

  area.addEventListener("pointermove", (event) => {
    const box = plot.getBoundingClientRect();
    pointer = Math.min(1, (event.clientX - box.left) / box.width);
    draw();
  });
  area.addEventListener("pointerleave", () => {
    pointer = undefined;
    draw();
  });
  draw();

  return {
    element,
    /** @param {typeof shown} data `limit` is drawn as a dashed line. */
    show(data) {
      shown = data;
      draw();
    },
  };
}
