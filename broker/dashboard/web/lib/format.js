/** Quantities, to and from text. */

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const rounded = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** Every digit. @param {number} value */
export const count = (value) => whole.format(value);

/** Three digits, as in 12.3K. @param {number} value */
export const compact = (value) => short.format(value);

/** @param {number} value @param {string} noun */
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {number} bytes */
export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  let power = 0;
  while (power < units.length - 1 && bytes >= 1000 * 1024 ** power) power++;
  return `${rounded.format(bytes / 1024 ** power)} ${units[power]}`;
}

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(Math.floor(ms / 100) / 10).toFixed(1)} s`;
  const minutes = Math.floor(ms / 60_000);
  const hours = Math.floor(minutes / 60);
  if (hours < 1) return `${minutes} min ${Math.floor(ms / 1000) % 60} s`;
  if (hours < 24) return `${hours} h ${minutes % 60} min`;
  return `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

/** Largest first. */
const SIZES = {
  TiB: 2 ** 40,
  GiB: 2 ** 30,
  GB: 1e9,
  MiB: 2 ** 20,
  MB: 1e6,
  KiB: 1024,
  kB: 1e3,
  B: 1,
};
/** @type {Record<string, number>} */
const SCALES = { "": 1, ...SIZES, ns: 1e-9, us: 1e-6, ms: 1e-3, s: 1, m: 60, h: 3600, d: 86_400 };

/** A size as it is written in the config, such as 20KiB. @param {number} bytes */
export function exactSize(bytes) {
  const [unit, scale] = Object.entries(SIZES).find(([, scale]) => bytes % scale === 0) ?? ["", 1];
  return `${bytes / scale}${unit}`;
}

/**
 * A setting in messages, bytes or seconds; NaN if there is none.
 * @param {string | undefined} setting
 */
export function quantity(setting) {
  const [, digits, unit = ""] = /^([\d.]+(?:e-\d+)?)\s*([a-z]*)$/i.exec(setting ?? "") ?? [];
  return Number(digits) * (SCALES[unit] ?? NaN);
}
