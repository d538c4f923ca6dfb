import { h, refresh } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { clientTable } from "../parts/client-table.js";
import { WAITS } from "../parts/waits.js";
import { clientLink, flushCard, note, options, pager } from "../parts/widgets.js";

const PAGE_SIZE = 50;
const FILTERS = ["search", "waiting_on", "policy", "connected"];

/**
 * Every client. The page's address holds the API's own query, so a view can be shared.
 * @param {import("./pages.js").Visit} visit
 */
export function clientsPage({ api, monitor, query, signal, watch }) {
  const usualOrder = (/** @type {string} */ key) => (key === "id" ? "asc" : "desc");
  const sorting = () => {
    const sort = query.get("sort") ?? "oldest_ms";
    return { sort, order: query.get("order") ?? usualOrder(sort) };
  };

  /** @param {Record<string, string>} changes An empty value removes its key. */
  function change(changes) {
    for (const [key, value] of Object.entries({ offset: "", ...changes })) {
      if (value) query.set(key, value);
      else query.delete(key);
    }
    history.replaceState(null, "", `#/clients?${query}`);
    update();
  }

  /** @template {HTMLInputElement | HTMLSelectElement} T @param {string} key @param {T} control */
  function filter(key, control) {
    control.value = query.get(key) ?? "";
    control.addEventListener("input", () => change({ [key]: control.value }));
    return control;
  }

  /** @param {string} label @param {string} any @param {string[][]} choices */
  const select = (label, any, choices) =>
    h("select", { "aria-label": label }, ...options([["", any], ...choices]));

  const search = h("input", {
    type: "search",
    "aria-label": "Search by id or user",
    placeholder: "Search by id or user",
    autofocus: matchMedia("(pointer: fine)").matches,
  });
  const waits = Object.entries(WAITS).map(([wait, { label }]) => [wait, label]);
  const policy = filter("policy", select("Policy", "Any policy", []));
  const toolbar = h(
    "div",
    { class: "row toolbar" },
    filter("search", search),
    filter("waiting_on", select("Waits on", "Any wait", waits)),
    policy,
    filter(
      "connected",
      select("State", "Any state", [
        ["true", "Connected"],
        ["false", "Offline"],
      ]),
    ),
  );
  const found = note();
  const pages = pager(PAGE_SIZE, (offset) => change({ offset: String(offset) }));
  const table = clientTable((key) => {
    const { sort, order } = sorting();
    const opposite = order === "asc" ? "desc" : "asc";
    change({ sort: key, order: key === sort ? opposite : usualOrder(key) });
  });

  monitor.follow(signal, ({ policies }) => {
    const chosen = query.get("policy") ?? "";
    const names = new Set(["", ...policies.map(({ name }) => name), chosen]);
    refresh(policy, ...options([...names].map((name) => [name, name || "Any policy"])));
    if (policy.value !== chosen) policy.value = chosen;
  });
  // Enter may come before the answer to what was typed, so it takes the next answer.
  let opensFirst = false;
  search.addEventListener("keydown", (event) => {
    opensFirst = event.key === "Enter";
    if (opensFirst) update();
  });
  const update = watch(async (signal) => {
    const wasEnter = opensFirst;
    opensFirst = false;
    const asked = new URLSearchParams({
      ...Object.fromEntries(query),
      ...sorting(),
      limit: String(PAGE_SIZE),
    });
    const page = await api.call(`v1/clients?${asked}`, { signal });
    if (wasEnter && page.clients.length) location.href = clientLink(page.clients[0].id).href;
    const isFiltered = FILTERS.some((key) => query.has(key));
    table.show(page.clients, asked, isFiltered ? "No client matches." : "There are no clients.");
    refresh(found, plural(page.total, "client"));
    pages.show(page);
  });

  return [
    h("h1", {}, "Clients"),
    flushCard(h("header", {}, toolbar, found), table.element, pages.element),
  ];
}
