/** What a client waits on, in an operator's words. */
import { h } from "../lib/dom.js";
import { duration } from "../lib/format.js";
import { badge, note } from "./widgets.js";

/** @typedef {import("../lib/types.js").Client} Client */
/** @typedef {{label: string, hue: string, title: string, why: string, advice: string}} Verdict */

/** Any busy client waits on its socket or its acks for a moment. This long is trouble. */
const STALL_MS = 2000;

/** @type {Record<import("../lib/types.js").Wait, Verdict>} */
export const WAITS = {
  socket: {
    label: "Socket",
    hue: "amber",
    title: "It is not reading fast enough",
    why: "Its connection is full: the application reads slowly or has stopped, or its network has.",
    advice:
      "Raising its throttle will not help. If it reads slowly, throttle it below its speed and " +
      "conflate its topics, so that it gets fresh values. If it is stuck, disconnect it.",
  },
  acks: {
    label: "Acks",
    hue: "amber",
    title: "It is not acknowledging fast enough",
    why: "It holds as many unacknowledged messages as it may.",
    advice:
      "On a long link, raise max_in_flight. Otherwise the application is slow or stuck: conflate " +
      "its topics, or disconnect it.",
  },
  throttle: {
    label: "Throttle",
    hue: "blue",
    title: "It is held to its throttle",
    why: "It is sent all that its limit allows.",
    advice:
      "That is as configured. If its queue keeps getting older, raise the limit or conflate its " +
      "topics.",
  },
  interval: {
    label: "Interval",
    hue: "violet",
    title: "It waits for a conflation interval",
    why: "The newest value of each topic goes when that topic's interval ends.",
    advice: "That is as configured. Shorten the interval if it needs values sooner.",
  },
  disk: {
    label: "Disk",
    hue: "amber",
    title: "It waits for the broker's disk",
    why: "Its next message must be written to disk, or read from it, first.",
    advice: "A moment of this is normal. If it lasts, look at the disk that holds data_dir.",
  },
};

/** @type {Verdict} */
const KEEPING_UP = {
  label: "Keeping up",
  hue: "teal",
  title: "It is keeping up",
  why: "Nothing holds its messages back.",
  advice: "There is nothing to do.",
};

/** Caught between the end of one wait and the start of the next. @type {Verdict} */
const SENDING = {
  label: "Sending",
  hue: "blue",
  title: "It is being sent to",
  why: "Its next message is due.",
  advice: "If its queue keeps getting older in this state, the broker is short of CPU time.",
};

/** @type {Verdict} */
const OFFLINE = {
  label: "Offline",
  hue: "grey",
  title: "It is offline",
  why: "Its session is kept, and QoS 1 and 2 messages wait for it to come back.",
  advice: "If it is gone for good, end its session to discard the backlog.",
};

/** @param {Client} client */
export const isStalled = ({ connected, waiting_on, oldest_ms }) =>
  connected && (waiting_on === "socket" || waiting_on === "acks") && oldest_ms >= STALL_MS;

/** @param {Client} client */
function verdictOf(client) {
  if (!client.connected) return OFFLINE;
  if (!client.waiting_on) return client.queued ? SENDING : KEEPING_UP;
  const verdict = WAITS[client.waiting_on];
  return isStalled(client) ? { ...verdict, hue: "red" } : verdict;
}

/** @param {Client} client */
export function waitBadge(client) {
  const { hue, label } = verdictOf(client);
  return badge(hue, label);
}

/** The reason and the remedy. @param {Client} client */
export function explainWait(client) {
  const { hue, title, why, advice } = verdictOf(client);
  const age = client.queued > 0 && note(`Oldest message: ${duration(client.oldest_ms)}`);
  return h(
    "section",
    { class: `verdict ${hue}` },
    h("header", { class: "row spread" }, h("h2", {}, title), age),
    h("p", {}, why),
    h("p", { class: "note" }, advice),
  );
}
