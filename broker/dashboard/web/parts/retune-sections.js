/** The three parts of the retuning form: one for each key of an override. */
import { h } from "../lib/dom.js";
import { ruleOf, settingsOf } from "../lib/terms.js";
import { button, field, options } from "./widgets.js";

/** @typedef {import("../lib/types.js").Terms} Terms */
/**
 * @template Value
 * @typedef {object} Section
 * @property {HTMLElement} element
 * @property {ReturnType<typeof field>[]} fields
 * @property {() => Value} read
 */

const OVERFLOWS = ["disconnect", "drop_oldest", "drop_newest"];

/** @param {string} name @param {string} value @param {string} placeholder */
const textInput = (name, value, placeholder) =>
  h("input", { name, value, placeholder, autocomplete: "off", spellcheck: "false" });

/** @param {string} key @param {string} value @param {string} placeholder */
function settingField(key, value, placeholder) {
  if (key !== "overflow") return field(key, textInput(key, value, placeholder));
  const select = h("select", { name: key }, ...options(OVERFLOWS.map((word) => [word, word])));
  select.value = value || "disconnect";
  return field(key, select);
}

/** A number goes as a number, if that loses no digit. @param {string} text */
const jsonValue = (text) => (String(Number(text)) === text && isFinite(+text) ? +text : text);

/**
 * A field for each of `placeholders`, and for any other key that is set, such as a plug-in's.
 * @param {Record<string, string>} values
 * @param {Record<string, string>} placeholders
 */
function settingFields(values, placeholders) {
  const fields = Object.keys({ ...placeholders, ...values }).map((key) =>
    settingField(key, values[key] ?? "", placeholders[key] ?? ""),
  );
  const read = () =>
    Object.fromEntries(
      fields
        .filter(({ control }) => control.value.trim())
        .map(({ control }) => [control.name, jsonValue(control.value.trim())]),
    );
  return { fields, read, elements: fields.map((one) => one.element) };
}

/** @param {Terms["throttle"]} throttle @returns {Section<Terms["throttle"]>} */
export function throttleSection(throttle) {
  const { fields, read, elements } = settingFields(settingsOf(throttle), {
    messages_per_second: "unlimited",
    bytes_per_second: "unlimited",
    message_interval: "none",
    burst: "20ms",
    buffer_interval: "none",
    buffer_size: "16KiB",
  });
  return {
    element: h("fieldset", {}, h("legend", {}, "Throttle"), ...elements),
    fields,
    read: () => (Object.keys(read()).length ? read() : "unthrottled"),
  };
}

/** @param {Terms["queue"]} queue @returns {Section<Terms["queue"]>} */
export function queueSection(queue) {
  const { fields, read, elements } = settingFields(settingsOf(queue), {
    max_bytes: "default",
    max_messages: "default",
    max_in_flight: "default",
    overflow: "",
  });
  const group = h("fieldset", { "aria-label": "Queue" }, ...elements);
  return { element: h("details", {}, h("summary", {}, "Queue"), group), fields, read };
}

/** @param {Terms["conflate"]} rules @returns {Section<Terms["conflate"]>} */
export function conflateSection(rules) {
  /** @type {Record<"filter" | "interval", ReturnType<typeof field>>[]} */
  const rows = [];
  /** @type {ReturnType<typeof field>[]} */
  const fields = [];
  const more = button("Add a filter", () => addRow({ filter: "" }).filter.control.focus(), "link");
  const element = h("fieldset", {}, h("legend", {}, "Conflation"), more);

  /** @param {{filter: string, interval?: string}} rule */
  function addRow({ filter, interval = "" }) {
    const row = {
      filter: field("filter", textInput(`filter-${rows.length}`, filter, "none")),
      interval: field("interval", textInput(`interval-${rows.length}`, interval, "none")),
    };
    rows.push(row);
    fields.push(row.filter, row.interval);
    more.before(row.filter.element, row.interval.element);
    return row;
  }

  for (const rule of rules.length ? rules : [""]) addRow(ruleOf(rule));
  const read = () =>
    rows
      .map((row) => ({
        filter: row.filter.control.value,
        interval: row.interval.control.value.trim(),
      }))
      .filter((rule) => rule.filter || rule.interval)
      .map((rule) => (rule.interval ? rule : rule.filter));
  return { element, fields, read };
}
