/** Small pieces that several pages use. */
import { messageOf } from "../lib/api.js";
import { fill, h, refresh } from "../lib/dom.js";
import { count } from "../lib/format.js";

/** @typedef {import("../lib/dom.js").Child} Child */

/** Text that came from a user. @param {string} text */
export const quoted = (text) => h("bdi", {}, text);

/** @param {string} hue @param {string} text */
export const badge = (hue, text) => h("span", { class: `badge ${hue}` }, text);

/** @param {Child[]} children */
export const note = (...children) => h("span", { class: "note" }, ...children);

/** @param {Child[]} children */
export const empty = (...children) => h("p", { class: "empty" }, ...children);

/** @param {string} hue @param {string} title @param {string} text */
export const notice = (hue, title, text) =>
  h("p", { class: `notice ${hue}` }, h("strong", {}, title), " ", text);

/** @param {string} title @param {Child[]} children */
export const card = (title, ...children) =>
  h("section", { class: "card stack", "aria-label": title }, h("h2", {}, title), ...children);

/** A card whose contents, such as a table, reach its edges. @param {Child[]} children */
export const flushCard = (...children) => h("section", { class: "card flush" }, ...children);

/** An entry of a `dl.facts`. @param {string} name @param {Child[]} value */
export const fact = (name, ...value) => h("div", {}, h("dt", {}, name), h("dd", {}, ...value));

/** The entries of a `dl.pairs`, but for those with no value. @param {Record<string, Child>} values */
export const pairs = (values) =>
  Object.entries(values).flatMap(([name, value]) =>
    value ? [h("dt", {}, name), h("dd", {}, h("bdi", {}, value))] : [],
  );

/** @param {string} id */
export const clientLink = (id) =>
  h("a", { href: `#/clients/${encodeURIComponent(id)}`, title: id }, quoted(id));

/** @param {Record<string, string>} filters @param {Child[]} children */
export const clientsLink = (filters, ...children) =>
  h("a", { href: `#/clients?${new URLSearchParams(filters)}` }, ...children);

/** @param {string} label @param {() => unknown} onclick @param {string} [kind] */
export const button = (label, onclick, kind) =>
  h("button", { type: "button", class: kind, onclick }, label);

/** @param {string[][]} choices Each a value and its label. */
export const options = (choices) => choices.map(([value, label]) => h("option", { value }, label));

/**
 * A labelled control, with a place for its error.
 * @template {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control
 * @param {string} label
 * @param {Control} control Its `name` is unique in the page.
 */
export function field(label, control) {
  control.id = `field-${control.name}`;
  const error = h("p", { class: "error", id: `error-${control.name}` });
  control.setAttribute("aria-describedby", error.id);
  return {
    element: h("div", { class: "field" }, h("label", { for: control.id }, label), control, error),
    control,
    /** @param {string} message Empty to clear it. */
    refuse(message) {
      fill(error, message);
      control.ariaInvalid = message ? "true" : null;
      if (message) control.focus();
    },
  };
}

/** A line that tells how the last action went. */
export function outcome() {
  const element = h("p", { role: "status" });
  return {
    element,
    /** @param {() => Promise<string>} action Gives the words for its success. */
    async of(action) {
      fill(element);
      try {
        fill(element, h("span", { class: "done" }, await action()));
      } catch (error) {
        fill(element, h("span", { class: "error" }, messageOf(error)));
      }
    },
  };
}

/** @param {number} pageSize @param {(offset: number) => void} go */
export function pager(pageSize, go) {
  let at = { offset: 0, total: 0 };
  const has = (/** @type {number} */ offset) => offset > -pageSize && offset < at.total;
  const turn = (/** @type {number} */ by) => has(at.offset + by) && go(Math.max(0, at.offset + by));
  const place = note();
  const previous = button("Previous", () => turn(-pageSize), "end");
  const next = button("Next", () => turn(pageSize));
  const element = h("footer", { class: "row", hidden: true }, place, previous, next);
  return {
    element,
    /** @param {{offset: number, total: number}} page */
    show({ offset, total }) {
      at = { offset, total };
      // The list shrank from under this page.
      if (offset && offset >= total) go(Math.max(0, Math.ceil(total / pageSize) - 1) * pageSize);
      const last = Math.min(total, offset + pageSize);
      refresh(place, `${count(offset + 1)}–${count(last)} of ${count(total)}`);
      // Not `disabled`, which would drop the keyboard's focus on the last page.
      previous.ariaDisabled = String(!has(offset - pageSize));
      next.ariaDisabled = String(!has(offset + pageSize));
      element.hidden = total <= pageSize;
    },
  };
}
