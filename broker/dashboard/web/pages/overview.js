import { h, refresh } from "../lib/dom.js";
import { compact, count, duration, size } from "../lib/format.js";
import { chart } from "../parts/chart.js";
import { clientTable } from "../parts/client-table.js";
import { WAITS } from "../parts/waits.js";
import { badge, clientsLink, fact, flushCard, note } from "../parts/widgets.js";

/** @typedef {import("../lib/types.js").Stats} Stats */

const FURTHEST_BEHIND = new URLSearchParams("sort=oldest_ms&order=desc&connected=true&limit=8");

/** @param {import("../lib/rates.js").Rate} bytes */
const bandwidth = (bytes) => (bytes.latest >= 0 ? `${size(bytes.latest)}/s` : "");

/** @param {Stats} stats */
function totals({
  connected,
  offline,
  queued,
  above_high_mark,
  dropped,
  expired,
  memory,
  ...stats
}) {
  const alarm = (/** @type {number} */ value) =>
    h("span", { class: value > 0 && "alarm" }, count(value));
  const limit = memory.max_queued_bytes ? ` of ${size(memory.max_queued_bytes)}` : "";
  return [
    fact("Connected", count(connected), note(`${count(offline)} offline`)),
    fact("Queued", compact(queued), note(size(memory.queued_bytes), limit)),
    fact("Nearly full", alarm(above_high_mark), note("queues past high_mark")),
    fact("Dropped", alarm(dropped), note(`${compact(expired)} expired`)),
    fact("Retained", compact(stats.retained), note(size(memory.retained_bytes))),
    fact("Memory", size(memory.resident_bytes), note("resident")),
    fact("Uptime", duration(stats.uptime_ms), note(`version ${stats.version}`)),
  ];
}

/** A long queue behind a throttle can outrank a stalled one; these lead straight to either. @param {Stats} stats */
function waitLinks({ waiting }) {
  return Object.entries(WAITS).map(([wait, { label, hue }]) => {
    const clients = waiting[/** @type {keyof typeof waiting} */ (wait)];
    const text = `${label} ${count(clients)}`;
    return clientsLink({ waiting_on: wait }, badge(clients ? hue : "grey", text));
  });
}

/** @param {import("./pages.js").Visit} visit */
export function overviewPage({ api, monitor, signal, watch }) {
  const input = chart({ title: "Input", unit: "msg/s", hue: "blue" });
  const output = chart({ title: "Output", unit: "msg/s", hue: "teal" });
  const conflation = chart({ title: "Conflation", unit: "msg/s", hue: "violet" });
  const facts = h("dl", { class: "card facts" });
  const waits = h("div", { class: "row" });
  const table = clientTable();

  monitor.follow(signal, (stats) => {
    const { received, sent, conflated, bytes_in, bytes_out } = monitor.rates;
    const saved = conflated.latest / (conflated.latest + sent.latest);
    input.show({ points: received.points, caption: bandwidth(bytes_in) });
    output.show({ points: sent.points, caption: bandwidth(bytes_out) });
    conflation.show({
      points: conflated.points,
      caption: saved > 0 ? `${Math.floor(saved * 1000) / 10}% of sends saved` : "",
    });
    refresh(facts, ...totals(stats));
    refresh(waits, note("Waiting on"), ...waitLinks(stats));
  });
  watch(async (signal) => {
    const { clients } = await api.call(`v1/clients?${FURTHEST_BEHIND}`, { signal });
    table.show(clients, FURTHEST_BEHIND, "No client is connected. Try weirctl sub '#'.");
  });

  return [
    h("h1", { class: "unseen" }, "Overview"),
    h("div", { class: "columns" }, input.element, output.element, conflation.element),
    facts,
    flushCard(h("header", {}, h("h2", {}, "Furthest behind"), waits), table.element),
  ];
}
