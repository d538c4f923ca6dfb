/** Turns readings of counters into a short history of rates. */

export const HISTORY_MS = 120_000;
/** Readings further apart than this, as when the tab was hidden, leave a gap. */
const GAP_MS = 10_000;
/** Readings closer than this would give a noisy rate. */
const MIN_SPAN_MS = 500;

/** @typedef {{at: number, value: number}} Point A value of NaN is a gap. */

export class Rate {
  /** Per second, oldest first. @type {Point[]} */
  points = [];
  /** @type {Point | undefined} */
  #last;

  /** @param {number} at In milliseconds. @param {number} total */
  add(at, total) {
    const last = this.#last;
    const span = at - (last?.at ?? NaN);
    if (span >= 0 && span < MIN_SPAN_MS) return;
    this.#last = { at, value: total };
    if (!last) return;
    if (span < 0) this.points = []; // the broker restarted, and its clock with it
    const follows = span > 0 && span <= GAP_MS && total >= last.value;
    this.points.push({ at, value: follows ? ((total - last.value) * 1000) / span : NaN });
    this.points = this.points.filter((point) => point.at >= at - HISTORY_MS);
  }

  /** NaN until there are two readings. */
  get latest() {
    return this.points.at(-1)?.value ?? NaN;
  }
}
