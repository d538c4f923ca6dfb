import { messageOf, statusOf } from "../lib/api.js";
import { fill, h, refresh } from "../lib/dom.js";
import { conflateSection, queueSection, throttleSection } from "./retune-sections.js";
import { button, note, outcome } from "./widgets.js";

/** @typedef {import("../lib/types.js").ClientDetails} ClientDetails */
/** @typedef {ReturnType<typeof import("./widgets.js").field>} Field */

/**
 * The field that an error is about. The broker's errors start with the key, and quote the value.
 * @param {Field[]} fields
 * @param {string} message
 */
function culprit(fields, message) {
  const key = /^\w+/.exec(message.replace(/^an item of conflate/, "filter"))?.[0];
  const named = fields.filter(({ control }) => control.name.replace(/-\d+$/, "") === key);
  return named.find(({ control }) => message.includes(JSON.stringify(control.value))) ?? named[0];
}

/** @param {ClientDetails} client */
function sectionsOf({ throttle, conflate, queue }) {
  const sections = {
    throttle: throttleSection(throttle),
    conflate: conflateSection(conflate),
    queue: queueSection(queue),
  };
  return Object.entries(sections).map(([key, section]) => {
    const initial = JSON.stringify(section.read());
    return { key, ...section, isEdited: () => JSON.stringify(section.read()) !== initial };
  });
}

/** @param {ClientDetails} client */
const termsText = ({ throttle, conflate, queue }) => JSON.stringify([throttle, conflate, queue]);

/**
 * The form that overrides a client's policy. Only the sections that were edited are overridden, so
 * the others go on following the policy. It follows the broker only while nobody is using it.
 * @param {import("../lib/api.js").Api} api
 * @param {string} path The client's.
 * @param {() => void} changed
 */
export function retuneForm(api, path, changed) {
  /** @type {ReturnType<typeof sectionsOf>} */
  let sections = [];
  let loaded = "";
  const body = h("div", { class: "stack" });
  const source = note();
  const result = outcome();
  const submit = h("button", { class: "primary" }, "Apply");
  const remove = button("Remove override", () =>
    result.of(async () => {
      await change("DELETE");
      submit.focus(); // this button is about to go
      return "It follows its policy again.";
    }),
  );

  /** @param {ClientDetails} client */
  function load(client) {
    const focused = body.contains(document.activeElement) && document.activeElement?.id;
    const wasOpen = body.querySelector("details")?.open;
    loaded = termsText(client);
    sections = sectionsOf(client);
    fill(body, ...sections.map((section) => section.element));
    body.querySelector("details")?.toggleAttribute("open", Boolean(wasOpen));
    if (focused) document.getElementById(focused)?.focus();
  }

  /** @param {string} method @param {object} [patch] */
  async function change(method, patch) {
    await api.call(`${path}/policy`, { method, body: patch });
    changed();
    load(await api.call(path));
  }

  async function apply() {
    const fields = sections.flatMap((section) => section.fields);
    for (const one of fields) one.refuse("");
    const edits = sections.filter((one) => one.isEdited()).map((one) => [one.key, one.read()]);
    if (!edits.length) return "Nothing was edited.";
    try {
      const { override } = await api.call(`${path}/policy`);
      await change("PUT", { ...override, ...Object.fromEntries(edits) });
      return "In force. Its queue was kept.";
    } catch (error) {
      const wrong = statusOf(error) && culprit(fields, messageOf(error));
      if (!wrong) throw error;
      wrong.element.closest("details")?.toggleAttribute("open", true);
      wrong.refuse(messageOf(error));
      throw new Error("Nothing was changed.", { cause: error });
    }
  }

  const element = h(
    "form",
    { class: "card stack", "aria-label": "Retune" },
    h("header", {}, h("h2", {}, "Retune"), source),
    body,
    h("div", { class: "row" }, submit, remove),
    result.element,
  );
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    void result.of(apply);
  });

  return {
    element,
    /** @param {ClientDetails} client */
    show(client) {
      const overridden = Object.entries(client.override ?? {}).flatMap(([k, v]) => (v ? k : []));
      refresh(source, client.override ? `Overridden: ${overridden.join(", ")}` : "As its policy");
      remove.hidden = !client.override;
      const isInUse = body.matches(":focus-within") || sections.some((one) => one.isEdited());
      if (!isInUse && termsText(client) !== loaded) load(client);
    },
  };
}
