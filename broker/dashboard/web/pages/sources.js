import { h, refresh } from "../lib/dom.js";
import { count, duration } from "../lib/format.js";
import { badge, card, empty, fact, note, notice, pairs } from "../parts/widgets.js";

/**
 * What weir-source keeps with its table. Another program that owns a table may keep anything.
 * @typedef {Record<string, any>} State
 * @typedef {{name: string, rows: number, source?: string, source_state?: State}} Table
 */

/** The longest that a source waits before it tries again, and then some. */
const PATIENCE_MS = 60_000;

const HUES = new Map([
  ["loading", "blue"],
  ["following", "teal"],
  ["reconciling", "violet"],
  ["paused", "amber"],
  ["failing", "red"],
]);

/** @param {number} ms Since 1970. */
const age = (ms) => Math.max(0, Date.now() - ms);

/** A source cannot say that it has been killed. @param {State} state */
function statusBadge(state) {
  const isSilent = age(state.updated_at_ms) > 2 * state.every_ms + PATIENCE_MS;
  const hue = HUES.get(state.status);
  return isSilent || !hue ? badge("grey", "silent") : badge(hue, state.status);
}

/** @param {State} state */
function quotaNotice({ quota_used: used, quota_limit: limit }) {
  if (!limit || used < 0.8 * limit) return null;
  return used < limit
    ? notice("amber", "The quota is nearly used.", "At the limit the source pauses.")
    : notice("amber", "The quota is used up.", "Nothing is lost; it goes on in the next period.");
}

/** @param {Table} table */
function sourceCard({ name, rows, source, source_state: state }) {
  if (source !== "weir-source" || !state?.mode)
    return card(name, h("dl", { class: "pairs" }, ...pairs({ Owner: source, Rows: count(rows) })));
  const details = {
    "Latest run": `${count(state.run_ingested)} ingested and ${count(state.run_changed)} changed in ${duration(state.run_ms)}`,
    "Last heard from": `${duration(age(state.updated_at_ms))} ago`,
    "Last compared": state.reconciled_at_ms && `${duration(age(state.reconciled_at_ms))} ago`,
    "Counted apart": `${count(state.reread)} re-read, ${count(state.reconciled)} reconciled`,
    Quota:
      state.quota_limit &&
      `${count(state.quota_used)} of ${count(state.quota_limit)} for ${state.quota_period}`,
  };
  return card(
    name,
    h("div", { class: "row" }, statusBadge(state), note(String(state.mode))),
    state.error && notice("red", "The last run failed.", String(state.error)),
    quotaNotice(state),
    h(
      "dl",
      { class: "facts" },
      fact("Rows", count(rows)),
      fact("Ingested", count(state.ingested)),
      fact("Changed", count(state.changed)),
    ),
    h("dl", { class: "pairs" }, ...pairs(details)),
  );
}

/** @param {import("./pages.js").Visit} visit */
export function sourcesPage({ api, watch }) {
  const cards = h("div", { class: "columns roomy" });
  const nothing = h("div");
  watch(async (signal) => {
    /** @type {{tables: Table[]}} */
    const { tables } = await api.call("v1/tables", { signal });
    const owned = tables.filter((table) => table.source);
    refresh(cards, ...owned.map(sourceCard));
    refresh(nothing, !owned.length && empty("No table has a source. Run weir-source to fill one."));
  });
  const about = note("Tables that are kept current from a database.");
  return [h("div", { class: "row" }, h("h1", {}, "Sources"), about), cards, nothing];
}
