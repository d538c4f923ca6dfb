import { h, refresh } from "../lib/dom.js";
import { compact, duration, size } from "../lib/format.js";
import { describeThrottle } from "../lib/terms.js";
import { isStalled, waitBadge } from "./waits.js";
import { button, clientLink, empty, quoted } from "./widgets.js";

/** @typedef {import("../lib/types.js").Client} Client */
/** @typedef {import("../lib/dom.js").Child} Child */

/** After the pointer last moved over the rows, they keep their order for this long. */
const HOLD_MS = 3000;

/** @typedef {{key: string, title: string, kind?: string, sorts?: boolean, cell: (client: Client) => Child[]}} Column */

/**
 * @param {keyof import("../lib/types.js").Ledger | "oldest_ms" | "queued_bytes"} key
 * @param {string} title
 * @param {string} kind The class that leaves it out on a narrow screen.
 * @returns {Column}
 */
const figure = (key, title, kind, format = compact) => ({
  key,
  title,
  kind: `number ${kind}`,
  sorts: true,
  cell: (client) => [h("span", { class: !client[key] && "quiet" }, format(client[key]))],
});

/** @type {Column[]} */
const COLUMNS = [
  { key: "id", title: "Client", sorts: true, cell: (client) => [clientLink(client.id)] },
  { key: "waiting_on", title: "Waits on", cell: (client) => [waitBadge(client)] },
  figure("oldest_ms", "Queue age", "", duration),
  figure("queued", "Queued", "wide-only"),
  figure("queued_bytes", "Size", "minor", size),
  figure("sent", "Sent", "minor"),
  figure("conflated", "Conflated", "minor"),
  figure("dropped", "Dropped", "minor"),
  {
    key: "policy",
    title: "Policy",
    kind: "wide-only",
    cell: ({ policy, overridden, throttle }) => [
      overridden ? h("span", { class: "tag" }, "override") : quoted(policy),
      h("span", { class: "quiet" }, ` · ${describeThrottle(throttle)}`),
    ],
  },
];

/** @param {HTMLTableRowElement} row @param {Client} client */
function drawRow(row, client) {
  row.classList.toggle("stalled", isStalled(client));
  const cells = COLUMNS.map(({ key, kind = "", cell }) =>
    h("td", { class: `${key} ${kind}` }, ...cell(client)),
  );
  refresh(row, ...cells);
}

/**
 * Clients, one to a row. The rows do not move from under the pointer or the keyboard's focus.
 * @param {(key: string) => void} [sortBy] Makes the headings buttons.
 */
export function clientTable(sortBy) {
  const headings = COLUMNS.map(({ key, title, kind = "", sorts }) =>
    h(
      "th",
      { scope: "col", class: `${key} ${kind}` },
      sorts && sortBy ? button(title, () => sortBy(key)) : title,
    ),
  );
  let heldUntil = 0;
  const body = h("tbody", {
    onpointermove: () => (heldUntil = performance.now() + HOLD_MS),
    onpointerleave: () => (heldUntil = 0),
  });
  const nothing = h("div", {}, empty("Loading…"));
  const table = h("table", { class: "clients" }, h("thead", {}, h("tr", {}, ...headings)), body);
  /** @type {Map<string, HTMLTableRowElement>} */
  let rows = new Map();
  let lastQuery = "";

  return {
    element: h("div", {}, table, nothing),
    /**
     * @param {Client[]} clients
     * @param {URLSearchParams} query That they answer.
     * @param {string} ifNone
     */
    show(clients, query, ifNone) {
      const isInUse = performance.now() < heldUntil || body.querySelector(":focus-visible");
      if (!isInUse || String(query) !== lastQuery) {
        rows = new Map(clients.map(({ id }) => [id, rows.get(id) ?? h("tr")]));
        const order = [...rows.values()];
        if (order.length !== body.rows.length || order.some((row, i) => row !== body.rows[i]))
          body.replaceChildren(...order);
      }
      lastQuery = String(query);
      const latest = new Map(clients.map((client) => [client.id, client]));
      for (const [id, row] of rows) {
        const client = latest.get(id);
        row.classList.toggle("stale", !client);
        if (client) drawRow(row, client);
      }
      const direction = query.get("order") === "asc" ? "ascending" : "descending";
      headings.forEach((heading, i) => {
        heading.ariaSort = COLUMNS[i]?.key === query.get("sort") ? direction : null;
      });
      refresh(nothing, !rows.size && empty(ifNone));
    },
  };
}
