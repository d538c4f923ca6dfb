import { Rate } from "./rates.js";

/** @typedef {import("./types.js").Stats} Stats */

/** The broker's totals and their rates. It is read on every page, so the charts have no holes. */
export class Monitor extends EventTarget {
  /** @type {Stats | undefined} */
  stats;
  /** Why the broker, though it answers, is not healthy. */
  fault = "";
  rates = {
    received: new Rate(),
    sent: new Rate(),
    conflated: new Rate(),
    bytes_in: new Rate(),
    bytes_out: new Rate(),
  };

  /** @param {Stats} stats */
  add(stats) {
    this.stats = stats;
    for (const [name, rate] of Object.entries(this.rates))
      rate.add(stats.uptime_ms, stats[/** @type {keyof Monitor["rates"]} */ (name)]);
    this.dispatchEvent(new Event("change"));
  }

  /**
   * Calls `show` with the totals that there are, and then with each new reading.
   * @param {AbortSignal} signal
   * @param {(stats: Stats) => void} show
   */
  follow(signal, show) {
    const showLatest = () => this.stats && show(this.stats);
    this.addEventListener("change", showLatest, { signal });
    showLatest();
  }
}
