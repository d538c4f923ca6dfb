import { segment, statusOf } from "../lib/api.js";
import { h, refresh } from "../lib/dom.js";
import { compact, count, duration, plural, size } from "../lib/format.js";
import { Rate } from "../lib/rates.js";
import { describePatch, limitsOf } from "../lib/terms.js";
import { chart } from "../parts/chart.js";
import { disconnectButton } from "../parts/disconnect.js";
import { retuneForm } from "../parts/retune.js";
import { explainWait, waitBadge } from "../parts/waits.js";
import { card, clientsLink, fact, note, notice, pairs, quoted } from "../parts/widgets.js";

/** @typedef {import("../lib/types.js").ClientDetails} ClientDetails */

/** A counter's rate, against its limit. @param {Parameters<typeof chart>[0]} options */
function rateChart(options) {
  const { element, show } = chart(options);
  const format = options.format ?? compact;
  const rate = new Rate();
  return {
    element,
    /** @param {number} total @param {number} limit */
    show(total, limit) {
      rate.add(performance.now(), total);
      const caption = limit ? `limit ${format(limit)}/s` : "no limit";
      show({ points: rate.points, limit, caption });
    },
  };
}

/** @param {ClientDetails} client */
function counters(client) {
  const window = client.max_in_flight ? note(`of ${count(client.max_in_flight)}`) : null;
  return [
    fact("Queue age", duration(client.oldest_ms)),
    fact("Queued", count(client.queued), note(size(client.queued_bytes))),
    fact("In flight", count(client.in_flight), window),
    fact("Matched", count(client.matched)),
    fact("Sent", count(client.sent), note(size(client.sent_bytes))),
    fact("Conflated", count(client.conflated)),
    fact("Expired", count(client.expired)),
    fact("Dropped", h("span", { class: client.dropped > 0 && "alarm" }, count(client.dropped))),
  ];
}

/** @param {ClientDetails} client */
function identity(client) {
  return pairs({
    Policy: clientsLink({ policy: client.policy }, client.policy),
    "It asked for": client.requested && describePatch(client.requested),
    Priority: client.priority.join(", "),
    User: client.user,
    Role: client.role,
    Listener: client.listener,
    Address: client.address,
    Session: client.persistent ? "Persistent" : "Ends with its connection",
  });
}

/** @param {ClientDetails} client */
function subscriptions({ subscriptions, subscription_count }) {
  const unlisted = subscription_count - subscriptions.length;
  return [
    ...subscriptions.map(({ filter, qos }) =>
      h("li", {}, h("code", {}, quoted(filter)), note(`QoS ${qos}`)),
    ),
    unlisted > 0 && h("li", {}, note(`and ${plural(unlisted, "other")}`)),
    !subscription_count && h("li", {}, note("None")),
  ];
}

/** @param {import("./pages.js").Visit} visit */
export function clientPage({ api, name, watch }) {
  const path = `v1/clients/${segment(name)}`;
  const state = h("span");
  const verdict = h("div");
  const messages = rateChart({ title: "Messages sent", unit: "a second", hue: "teal" });
  const bytes = rateChart({ title: "Bytes sent", unit: "a second", hue: "blue", format: size });
  const facts = h("dl", { class: "card facts by-four" });
  const details = h("dl", { class: "pairs" });
  const filters = h("ul", { class: "list", tabindex: 0 });
  const form = retuneForm(api, path, () => update());
  const disconnect = disconnectButton(api, path, () => update());
  const body = h(
    "div",
    { class: "with-aside absent" },
    verdict,
    h("div", { class: "columns" }, messages.element, bytes.element),
    form.element,
    facts,
    h("div", { class: "columns" }, card("Details", details), card("Subscriptions", filters)),
  );
  disconnect.element.hidden = true;

  /** @param {ClientDetails} client */
  function show(client) {
    const limits = limitsOf(client.throttle, client.requested?.throttle);
    refresh(state, waitBadge(client));
    refresh(verdict, explainWait(client));
    messages.show(client.sent, limits.messages);
    bytes.show(client.sent_bytes, limits.bytes);
    refresh(facts, ...counters(client));
    refresh(details, ...identity(client));
    refresh(filters, ...subscriptions(client));
    form.show(client);
    disconnect.show(client);
    body.classList.remove("absent");
  }

  /** What was last known stays in sight, and so does a form in use: the client may be back. */
  function showGone() {
    refresh(state);
    refresh(verdict, notice("grey", "No client has this id now.", "It shows here if it connects."));
  }

  const update = watch(async (signal) => {
    const client = await api.call(path, { signal }).catch((/** @type {unknown} */ error) => {
      if (statusOf(error) !== 404) throw error;
    });
    body.classList.toggle("stale", !client);
    disconnect.element.hidden = !client;
    if (client) show(client);
    else showGone();
  });

  return [h("div", { class: "row" }, h("h1", {}, quoted(name)), state, disconnect.element), body];
}
