// The dashboard's page of sources, fed by weir-source from SQLite.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { PATIENCE } from "./support/broker.js";
import { launchBrowser } from "./support/browser.js";
import { startDashboard } from "./support/dashboard.js";

const timeout = 2 * PATIENCE;

test("a source shows its events, its quota and its failure", { timeout }, async (t) => {
  const browser = await launchBrowser();
  const { broker, page, visit, call } = await startDashboard(t, browser);
  const folder = mkdtempSync(join(tmpdir(), "weir-"));
  t.after(() => browser.close());
  t.after(() => rmSync(folder, { recursive: true }));
  const see = (text) => page.getByText(text).first().waitFor();

  // SQLite's list of its own modules is a table that needs no setting up.
  function runSource(more) {
    const odbc = "Driver=SQLite3;Database=:memory:";
    const from = { from: "pragma_module_list", key: "name" };
    const sources = [{ table: "modules", odbc, ...from, mode: "full_load", ...more }];
    const config = join(folder, "sources.yaml");
    writeFileSync(config, JSON.stringify({ weir: { url: broker.httpUrl }, sources }));
    return spawnSync(join(process.env.WEIR_BUILD, "weir-source"), ["-c", config, "--once"]).status;
  }

  await visit("sources");
  await see("No table has a source");
  await call("/v1/tables/theirs", "PUT", { source: "another program" });
  await see("another program");
  assert.equal(runSource({ events_quota: { per_month: 3 } }), 0);
  await see("3 ingested and 3 changed");
  await see("The quota is used up.");
  await see("paused");
  assert.equal(runSource({ columns: "<b>absent</b>" }), 1);
  await see("failing");
  await see('columns names "<b>absent</b>"');
});
