import { fill, h, refresh } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { note, quoted } from "./widgets.js";

export const MAX_ROWS = 1000;
const MAX_CHARACTERS = 2000;
const NUMERIC = ["BIGINT", "DOUBLE", "DECIMAL"];

/** @param {unknown} value @param {string | undefined} type */
function cell(value, type = "") {
  const kind = NUMERIC.includes(type) ? "number" : type.toLowerCase();
  if (value === null) return h("td", { class: kind }, h("i", { class: "quiet" }, "NULL"));
  const text = typeof value === "string" && type !== "JSON" ? value : JSON.stringify(value);
  const rest = text.length - MAX_CHARACTERS;
  const cut = rest > 0 && note(` and ${plural(rest, "more character")}`);
  return h("td", { class: kind }, quoted(text.slice(0, MAX_CHARACTERS)), cut);
}

/** The rows of a query, by key. Changes collect until `draw`, so a fast stream costs little. */
export class ResultTable {
  #body = h("tbody");
  #head = h("tr");
  /** @type {string[]} */
  #types = [];
  /** Oldest first. `values` are those still to be drawn.
   * @type {Map<unknown, {element?: HTMLElement, values?: unknown[]}>} */
  #rows = new Map();
  /** Whether rows were let go to stay within MAX_ROWS. */
  isPartial = false;
  element = h(
    "div",
    { class: "result", tabindex: 0, role: "region", "aria-label": "Result", hidden: true },
    h("table", {}, h("thead", {}, this.#head), this.#body),
  );

  get size() {
    return this.#rows.size;
  }

  /** Empties it. @param {string[]} names @param {string[]} types */
  start(names, types) {
    this.#types = types;
    this.#rows.clear();
    this.isPartial = false;
    fill(this.#body);
    const heading = (/** @type {string} */ name, /** @type {number} */ i) =>
      h(
        "th",
        { scope: "col", class: NUMERIC.includes(types[i] ?? "") && "number" },
        quoted(name),
        h("small", {}, types[i]),
      );
    fill(this.#head, ...names.map(heading));
    this.element.hidden = !names.length;
  }

  /** @param {unknown} key @param {unknown[]} values */
  set(key, values) {
    this.#rows.set(key, { ...this.#rows.get(key), values });
    if (this.size <= MAX_ROWS) return;
    this.remove(this.#rows.keys().next().value);
    this.isPartial = true;
  }

  /** @param {unknown} key */
  remove(key) {
    this.#rows.get(key)?.element?.remove();
    this.#rows.delete(key);
  }

  draw() {
    for (const row of this.#rows.values()) {
      if (!row.values) continue;
      row.element ??= this.#body.appendChild(h("tr"));
      refresh(row.element, ...row.values.map((value, i) => cell(value, this.#types[i])));
      row.values = undefined;
    }
  }
}
