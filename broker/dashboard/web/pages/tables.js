import { messageOf } from "../lib/api.js";
import { fill, h, refresh } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { QueryRun } from "../parts/query-run.js";
import { ResultTable } from "../parts/result-table.js";
import {
  badge,
  button,
  card,
  clientLink,
  field,
  flushCard,
  note,
  quoted,
} from "../parts/widgets.js";

/** @typedef {{name: string, topic: string, columns: Record<string, string>, rows: number}} Table */

const DRAW_MS = 100;
const HUES = {
  Running: "blue",
  Live: "teal",
  Complete: "teal",
  "Cut short": "amber",
  Stopped: "grey",
  Failed: "red",
};

/** @param {Table} table @param {(sql: string) => void} run */
function tableEntry({ name, columns, rows }, run) {
  const show = button(name, () => run(`SELECT * FROM "${name}" LIMIT 100`), "link");
  show.title = `Show some rows of ${name}`;
  const items = Object.entries(columns).map(([column, type]) =>
    h("li", {}, h("code", {}, quoted(column)), note(type)),
  );
  return h(
    "div",
    {},
    h("div", { class: "row spread" }, show, note(plural(rows, "row"))),
    h("ul", { class: "list" }, ...items),
  );
}

/**
 * Selects the word that an error points at, and returns its line with that word marked.
 * @param {HTMLTextAreaElement} editor
 * @param {string} sql
 * @param {string} message
 */
function pointAt(editor, sql, message) {
  const position = Number(/^at position (\d+)/.exec(message)?.[1]); // in code points, from 1
  if (!position) return [];
  const before = [...sql].slice(0, position - 1).join("");
  const [, word = "", after] = /^(\w+|.?)(.*)/u.exec(sql.slice(before.length)) ?? [];
  if (editor.value === sql) editor.setSelectionRange(before.length, before.length + word.length);
  return [before.slice(before.lastIndexOf("\n") + 1), h("mark", {}, word || " "), after];
}

/** @param {QueryRun} run */
function summary({ state, id, table, isOver }) {
  const isCut = state === "Cut short";
  const which = table.isPartial ? "The last " : isCut ? "The first " : "";
  return [
    badge(HUES[state], state),
    note(which, plural(table.size, "row"), isCut && "; narrow it with WHERE, or use weirctl query"),
    id && !isOver && h("span", { class: "note end" }, "Runs as client ", clientLink(id)),
  ];
}

/** @param {import("./pages.js").Visit} visit */
export function tablesPage({ api, query, signal, watch }) {
  const editor = h("textarea", {
    name: "sql",
    rows: 3,
    required: true,
    spellcheck: "false",
    autocapitalize: "none",
    placeholder: "SELECT * FROM orders WHERE amount > 100 EMIT CHANGES",
  });
  editor.value = query.get("sql") ?? "";
  const sqlField = field("SQL", editor);
  const excerpt = h("pre", { class: "excerpt" });
  const status = h("header", { class: "result-status" }, note("Results appear here."));
  const list = h("div", { class: "stack" });
  const table = new ResultTable();
  /** @type {QueryRun | undefined} */
  let current;
  const stop = button("Stop", () => current?.end("Stopped"));
  stop.ariaDisabled = "true";

  function draw() {
    if (!current || document.hidden) return;
    table.draw();
    refresh(status, ...summary(current));
    stop.ariaDisabled = String(current.isOver);
  }

  /** @param {string} sql */
  async function run(sql) {
    editor.value = sql;
    history.replaceState(null, "", `#/tables?${new URLSearchParams({ sql })}`);
    sqlField.refuse("");
    fill(excerpt);
    current?.end("Stopped");
    const mine = (current = new QueryRun(table));
    draw();
    await mine.read(api, sql);
    if (!mine.error) return;
    sqlField.refuse(messageOf(mine.error));
    fill(excerpt, ...pointAt(editor, sql, messageOf(mine.error)));
  }

  const hint = note("Ctrl+Enter runs it. Add EMIT CHANGES to follow the table.");
  const form = h(
    "form",
    { class: "card stack", "aria-label": "Query" },
    sqlField.element,
    excerpt,
    h("div", { class: "row" }, h("button", { class: "primary" }, "Run"), stop, hint),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    void run(editor.value);
  });
  editor.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });

  const drawing = setInterval(draw, DRAW_MS);
  signal.addEventListener("abort", () => {
    clearInterval(drawing);
    current?.end("Stopped");
  });
  watch(async (signal) => {
    /** @type {{tables: Table[]}} */
    const { tables } = await api.call("v1/tables", { signal });
    const none = !tables.length && note("None yet. Define one under tables: in the config file.");
    refresh(list, ...tables.map((entry) => tableEntry(entry, run)), none);
  });

  const work = h("div", { class: "stack" }, form, flushCard(status, table.element));
  return [h("h1", {}, "Tables"), h("div", { class: "with-index" }, work, card("All tables", list))];
}
