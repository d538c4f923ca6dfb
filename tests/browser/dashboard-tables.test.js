// The dashboard's page for tables and queries.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { PATIENCE, until } from "./support/broker.js";
import { launchBrowser } from "./support/browser.js";
import { startDashboard } from "./support/dashboard.js";

const timeout = 2 * PATIENCE;
const columns = { id: "BIGINT", price: "DECIMAL", label: "STRING", extra: "JSON" };
const config = { tables: [{ name: "orders", topic: "orders", columns }] };
let browser;

before(async () => (browser = await launchBrowser()));
after(() => browser.close());

/** Rows are given as JSON text by key, since a JavaScript number would round them. */
async function openTables(t, rows) {
  const dashboard = await startDashboard(t, browser, { config });
  const { page, call, visit } = dashboard;
  const write = (rows) => {
    const lines = Object.entries(rows).map(([key, row]) => `{"key": "${key}", "row": ${row}}\n`);
    return call("/v1/tables/orders/rows", "POST", lines.join(""));
  };
  const shown = () =>
    page
      .locator(".result tbody tr")
      .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
  await write(rows);
  await visit("tables");
  return {
    ...dashboard,
    write,
    shown,
    expectRows: (rows) => until(async () => isDeepStrictEqual(await shown(), rows), `${rows}`),
    expectState: (state) => page.locator(".result-status .badge", { hasText: state }).waitFor(),
    async run(sql) {
      await page.getByLabel("SQL").fill(sql);
      await page.keyboard.press("Control+Enter");
    },
  };
}

test("values are shown with every digit, and as text", { timeout }, async (t) => {
  const [least, most] = ["-9223372036854775808", "9223372036854775807"];
  const [price, extra] = ["12345678901234567890.123456789", '{"n":[9007199254740993,"1"]}'];
  const { page, run, shown, expectState } = await openTables(t, {
    a: `{"id": ${least}, "price": ${price}, "label": "<img src=x>", "extra": ${extra}}`,
    b: `{"id": ${most}}`,
  });
  await page.getByRole("region", { name: "All tables" }).getByText("2 rows").waitFor();
  await run("SELECT id, price, label, extra FROM orders ORDER BY id");
  await expectState("Complete");
  assert.deepEqual(await shown(), [
    [least, price, "<img src=x>", extra],
    [most, "NULL", "NULL", "NULL"],
  ]);
});

test("a push query follows the table, as a client, until stopped", { timeout }, async (t) => {
  const { page, call, run, write, expectRows, expectState } = await openTables(t, {
    a: '{"id": 1}',
  });
  await run("SELECT id FROM orders EMIT CHANGES");
  await expectState("Live");
  await write({ a: '{"id": 2}', b: '{"id": 9007199254740993}' });
  await expectRows([
    ["a", "2"],
    ["b", "9007199254740993"],
  ]);
  await write({ a: "null" });
  await expectRows([["b", "9007199254740993"]]);

  const link = page.locator(".result-status a");
  const id = await link.textContent();
  assert.deepEqual(
    (await call("/v1/clients")).clients.map(({ id }) => id),
    [id],
  );
  await page.getByRole("button", { name: "Stop" }).click();
  await expectState("Stopped");
  await until(async () => !(await call("/v1/clients")).total);
});

test("a query that is cut off does not look complete", { timeout }, async (t) => {
  const { page, call, run, expectState } = await openTables(t, { a: '{"id": 1}' });
  await run("SELECT id FROM orders EMIT CHANGES");
  await call(
    `/v1/clients/${encodeURIComponent(await page.locator(".result-status a").textContent())}`,
    "DELETE",
  );
  await expectState("Failed");
});

test("no more than a thousand rows are kept, and the page says so", { timeout }, async (t) => {
  const rows = Array.from({ length: 1200 }, (_, id) => JSON.stringify({ id }));
  const { page, run, shown, write, expectState } = await openTables(t, rows);
  await run("SELECT id FROM orders ORDER BY id");
  await page.getByText("The first 1,000 rows").waitFor();
  assert.deepEqual((await shown()).at(-1), ["999"]);

  await run("SELECT id FROM orders EMIT CHANGES");
  await expectState("Live");
  await write({ last: '{"id": -1}' });
  await until(async () => (await shown()).at(-1)[0] === "last");
  await page.getByText("The last 1,000 rows").waitFor();
  assert.equal((await shown()).length, 1000);
});

test("an error in the SQL is shown at its place", { timeout }, async (t) => {
  const { page, run } = await openTables(t, { a: "{}" });
  await run("SELECT id FROM orders\nWHERE label = '🌊🌊' AND prise > 1");
  await page.getByText(/did you mean "price"/).waitFor();
  assert.equal(await page.locator("mark").textContent(), "prise");
  const selected = await page
    .getByLabel("SQL")
    .evaluate((box) => box.value.slice(box.selectionStart, box.selectionEnd));
  assert.equal(selected, "prise");
});
