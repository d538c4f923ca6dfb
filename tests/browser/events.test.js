// A browser's own EventSource, reading push queries through an ordinary nginx.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { delimiter, join } from "node:path";
import { after, before, test } from "node:test";
import { PATIENCE, startBroker, until } from "./support/broker.js";
import { launchBrowser, openPage } from "./support/browser.js";

const timeout = 2 * PATIENCE;
let browser;

before(async () => (browser = await launchBrowser()));
after(() => browser.close());

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** With nothing set for streaming: it buffers responses, and speaks HTTP/1.0 to the broker. */
async function startProxy(t, broker) {
  const address = `127.0.0.1:${await freePort()}`;
  const paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
  const config = `daemon off; master_process off; pid nginx.pid; events {}
    http { access_log off; ${paths.map((name) => `${name}_temp_path ${name};`).join(" ")}
      server { listen ${address}; location / { proxy_pass ${broker.httpUrl}; } } }`;
  writeFileSync(join(broker.folder, "nginx.conf"), config);
  const env = { PATH: [process.env.PATH, "/usr/sbin"].join(delimiter) };
  const nginx = spawn("nginx", ["-p", broker.folder, "-c", "nginx.conf", "-e", "stderr"], { env });
  t.after(() => nginx.kill());
  await until(() => fetch(`http://${address}/healthz`).catch(() => null), "nginx");
  return `http://${address}`;
}

test(
  "an EventSource streams, resumes after a cut, and stops when complete",
  { timeout },
  async (t) => {
    const config = { tables: [{ name: "orders", columns: { n: "BIGINT" } }] };
    const broker = await startBroker(t, { config });
    const call = (method, path, body) => fetch(broker.httpUrl + path, { method, body });
    const put = (n) => call("POST", "/v1/tables/orders/rows", `{"key":"${n}","row":{"n":${n}}}`);
    await put(1);

    const page = await openPage(t, browser);
    await page.goto(await startProxy(t, broker));
    await page.evaluate(() => {
      const sql = "SELECT n FROM orders EMIT CHANGES LIMIT 3";
      globalThis.lines = [];
      globalThis.source = new EventSource(`/v1/query?${new URLSearchParams({ sql })}`);
      globalThis.source.onmessage = (event) => globalThis.lines.push(JSON.parse(event.data));
    });
    const heard = (count) => until(() => page.evaluate((n) => globalThis.lines.length >= n, count));
    await heard(3);
    await put(2);
    await heard(4);
    const id = await page.evaluate(() => globalThis.lines[0].query_id);
    await call("DELETE", `/v1/clients/${id}`);
    await put(3);
    await until(() => page.evaluate(() => globalThis.source.readyState === EventSource.CLOSED));

    const lines = await page.evaluate(() => globalThis.lines);
    assert.deepEqual(
      lines.map((line) => line.key ?? line.error?.code ?? Object.keys(line)[0]),
      ["query_id", "1", "snapshot_end", "2", "disconnected", "query_id", "3", "complete"],
    );
  },
);
