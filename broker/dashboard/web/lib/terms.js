/** Throttles, conflation rules and queue limits, in words and as rates. */
import { exactSize, quantity } from "./format.js";

/** @typedef {import("./types.js").Throttle} Throttle */
/** @typedef {import("./types.js").Terms} Terms */

/** The API gives a size as a bare number. @param {string} key @param {string | number} value */
const settingText = (key, value) =>
  typeof value === "number" && /bytes|size/.test(key) ? exactSize(value) : String(value);

/** The keys that are set, as text. @param {Throttle | null | undefined} settings */
export function settingsOf(settings) {
  const entries = Object.entries(typeof settings === "string" ? {} : (settings ?? {}));
  return Object.fromEntries(
    entries.flatMap(([key, v]) => (v === null ? [] : [[key, settingText(key, v)]])),
  );
}

/** @param {import("./types.js").ConflateRule} rule */
export const ruleOf = (rule) => (typeof rule === "string" ? { filter: rule } : rule);

/** @param {import("./types.js").Settings | undefined} settings */
export const describeSettings = (settings) =>
  Object.entries(settingsOf(settings))
    .map(([key, value]) => `${key}: ${value}`)
    .join(", ");

/** @param {Throttle} throttle */
export function describeThrottle(throttle) {
  const { messages_per_second, bytes_per_second, message_interval, ...rest } = settingsOf(throttle);
  const parts = [
    messages_per_second && `${messages_per_second} msg/s`,
    bytes_per_second && `${bytes_per_second}/s`,
    message_interval && `one per ${message_interval}`,
    describeSettings(rest),
  ];
  return parts.filter(Boolean).join(", ") || "unthrottled";
}

/** @param {Terms["conflate"] | undefined} rules */
export const describeConflate = (rules) =>
  (rules ?? [])
    .map(ruleOf)
    .map(({ filter, interval }) => (interval ? `${filter} every ${interval}` : filter))
    .join(", ") || "nothing";

/** @param {Partial<Terms>} patch */
export const describePatch = ({ throttle, conflate, queue }) =>
  [
    throttle && describeThrottle(throttle),
    conflate && `conflate ${describeConflate(conflate)}`,
    queue && `queue ${describeSettings(queue) || "defaults"}`,
  ]
    .filter(Boolean)
    .join("; ") || "nothing";

/**
 * The most messages and bytes a second that stacked throttles allow; NaN where there is no limit.
 * @param {(Throttle | undefined)[]} throttles
 */
export function limitsOf(...throttles) {
  const all = throttles.map(settingsOf);
  const least = (/** @type {number[]} */ limits) => {
    const limit = Math.min(...limits.filter((value) => value > 0));
    return limit < Infinity ? limit : NaN;
  };
  return {
    messages: least(
      all.flatMap((set) => [quantity(set.messages_per_second), 1 / quantity(set.message_interval)]),
    ),
    bytes: least(
      all.flatMap((set) => [
        quantity(set.bytes_per_second),
        quantity(set.buffer_size ?? "16KiB") / quantity(set.buffer_interval),
      ]),
    ),
  };
}
