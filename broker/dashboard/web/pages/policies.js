import { segment } from "../lib/api.js";
import { h, refresh } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import {
  describeConflate,
  describePatch,
  describeSettings,
  describeThrottle,
  settingsOf,
} from "../lib/terms.js";
import {
  button,
  clientLink,
  clientsLink,
  empty,
  flushCard,
  note,
  outcome,
  pager,
  pairs,
  quoted,
} from "../parts/widgets.js";

/** @typedef {import("../lib/types.js").Policy} Policy */
/** @typedef {{id: string, override: Partial<import("../lib/types.js").Terms>}} Override */

const PAGE_SIZE = 20;

/** @param {[string, string]} setting */
const tag = ([key, value]) => h("span", { class: "tag" }, `${key}: `, h("strong", {}, value));

/** @param {Policy} policy @param {import("../lib/types.js").Totals | undefined} totals */
function policyCard({ name, match, throttle, conflate, priority, queue }, totals) {
  const clients = totals && plural(totals.connected + totals.offline, "client");
  const terms = pairs({
    Matches: describeSettings(match) || "every client that is left",
    Throttle: describeThrottle(throttle),
    Conflates: describeConflate(conflate),
    Priority: priority?.join(", "),
    Queue: h("span", { class: "tags" }, ...Object.entries(settingsOf(queue)).map(tag)),
  });
  return h(
    "section",
    { class: "card stack", "aria-label": name },
    h("header", {}, h("h2", {}, quoted(name)), clientsLink({ policy: name }, clients)),
    h("dl", { class: "pairs" }, ...terms),
  );
}

/** The overrides, with those of clients that are gone. @param {import("./pages.js").Visit} visit */
function overridesCard({ api, watch }) {
  let offset = 0;
  const rows = h("tbody");
  const nothing = h("div");
  const result = outcome();
  const pages = pager(PAGE_SIZE, (to) => {
    offset = to;
    update();
  });

  /** @param {string} id */
  async function remove(id) {
    await api.call(`v1/clients/${segment(id)}/policy`, { method: "DELETE" });
    update();
    return "The override is removed.";
  }

  /** @param {string} id */
  function removeButton(id) {
    const element = button("Remove", () => result.of(() => remove(id)), "link");
    element.ariaLabel = `Remove the override of ${id}`;
    return element;
  }

  /** @param {Override} entry */
  const row = ({ id, override }) =>
    h(
      "tr",
      {},
      h("td", {}, clientLink(id)),
      h("td", {}, quoted(describePatch(override))),
      h("td", { class: "number" }, removeButton(id)),
    );

  const update = watch(async (signal) => {
    const page = await api.call(`v1/overrides?offset=${offset}&limit=${PAGE_SIZE}`, { signal });
    refresh(rows, ...page.overrides.map(row));
    refresh(nothing, !page.total && empty("No client is overridden. Retune one from its page."));
    pages.show(page);
  });

  const heading = h("header", {}, h("h2", {}, "Overrides"), result.element);
  return flushCard(heading, h("table", {}, rows), nothing, pages.element);
}

/** @param {import("./pages.js").Visit} visit */
export function policiesPage(visit) {
  const { api, monitor, watch } = visit;
  const cards = h("div", { class: "columns roomy" });
  const result = outcome();

  async function reload() {
    const { path } = await api.call("v1/reload", { method: "POST" });
    update();
    return path ? `Reloaded ${path}.` : "The broker has no config file, so nothing changed.";
  }

  const update = watch(async (signal) => {
    const answer = await api.call("v1/policies", { signal });
    /** @type {Policy[]} */
    const policies = [...answer.policies, answer.default];
    const totals = new Map(monitor.stats?.policies.map((entry) => [entry.name, entry]));
    refresh(cards, ...policies.map((policy) => policyCard(policy, totals.get(policy.name))));
  });

  return [
    h(
      "div",
      { class: "row" },
      h("h1", {}, "Policies"),
      note("The first that matches a client is in force."),
      button("Reload config", () => result.of(reload), "primary end"),
    ),
    result.element,
    cards,
    overridesCard(visit),
  ];
}
