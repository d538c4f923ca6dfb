import { jsonLines } from "../lib/lines.js";
import { MAX_ROWS } from "./result-table.js";

/** A tab that falls behind then skips to the newest rows, and is not cut off as a slow reader. */
const POLICY = { throttle: { messages_per_second: 10_000 }, conflate: true };

/** @typedef {"Running" | "Live" | "Complete" | "Cut short" | "Stopped" | "Failed"} State */

/** One run of one query, from the request to the last line of its answer. */
export class QueryRun {
  /** @type {State} */
  state = "Running";
  /** A push query's. @type {string | null} */
  id = null;
  /** @type {unknown} */
  error = null;
  #life = new AbortController();
  /** @type {[names: string[], types: string[]]} */
  #columns = [[], []];
  /** A row that changes is shown with its key, whichever columns were chosen. */
  #addsKey = false;

  /** @param {import("./result-table.js").ResultTable} table */
  constructor(table) {
    this.table = table;
    table.start([], []);
  }

  get isOver() {
    return this.#life.signal.aborted;
  }

  /** @param {State} state */
  end(state) {
    if (this.isOver) return;
    this.state = state;
    this.#life.abort();
  }

  /** @param {import("../lib/api.js").Api} api @param {string} sql */
  async read(api, sql) {
    try {
      const request = { method: "POST", body: { sql, policy: POLICY }, signal: this.#life.signal };
      for await (const line of jsonLines(await api.open("v1/query", request))) {
        if (!this.isOver) this.#take(line);
        if (this.isOver) return;
      }
      throw new Error("The connection ended before the answer did.");
    } catch (error) {
      if (!this.isOver) this.error = error;
      this.end("Failed");
    }
  }

  /** @param {any} line */
  #take(line) {
    if (line.error) throw new Error(line.error.message);
    if (line.column_names) this.#takeHeader(line);
    else if (line.reset) this.table.start(...this.#columns);
    else if (line.snapshot_end) this.state = "Live";
    else if (line.complete) this.end("Complete");
    else if (line.row === null) this.table.remove(line.key);
    else if (line.row) this.#takeRow(line.key, line.row);
  }

  /** @param {{query_id: string | null, column_names: string[], column_types: string[]}} header */
  #takeHeader({ query_id, column_names: names, column_types: types }) {
    this.id = query_id;
    this.#addsKey = Boolean(query_id) && !names.includes("_key");
    this.#columns = this.#addsKey
      ? [
          ["_key", ...names],
          ["STRING", ...types],
        ]
      : [names, types];
    this.table.start(...this.#columns);
  }

  /** @param {string} key @param {unknown[]} values */
  #takeRow(key, values) {
    if (this.id) this.table.set(key, this.#addsKey ? [key, ...values] : values);
    else if (this.table.size < MAX_ROWS) this.table.set(this.table.size, values);
    else this.end("Cut short");
  }
}
