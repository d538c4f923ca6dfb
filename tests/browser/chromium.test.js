// MQTT.js in Chromium, and the rules that only a real browser can put to the test.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, before, test } from "node:test";
import { fileURLToPath } from "node:url";
import mqtt from "mqtt";
import { PATIENCE, startBroker, until } from "./support/broker.js";
import { launchBrowser, openPage } from "./support/browser.js";
import { signToken } from "./support/token.js";

const timeout = 2 * PATIENCE;
const bundle = fileURLToPath(new URL("node_modules/mqtt/dist/mqtt.min.js", import.meta.url));
const site = createServer((_, response) => response.end("<!doctype html><title>app</title>"));
let browser;

before(async () => {
  await once(site.listen(0, "127.0.0.1"), "listening");
  browser = await launchBrowser(["--host-resolver-rules=MAP *.test 127.0.0.1"]);
});

after(async () => {
  site.close();
  await browser.close();
});

const origin = (host) => `http://${host}:${site.address().port}`;

async function visit(t, host) {
  const page = await openPage(t, browser);
  await page.goto(origin(host));
  await page.addScriptTag({ path: bundle });
  return page;
}

/** Connects the page and subscribes. What arrives collects in its `received`. */
function subscribe(page, url, filter, options) {
  return page.evaluate(
    async ([url, filter, options]) => {
      const settings = { protocolVersion: 5, reconnectPeriod: 0, ...options };
      window.client = await window.mqtt.connectAsync(url, settings, false);
      window.received = [];
      window.client.on("message", (topic, data) => window.received.push([topic, String(data)]));
      await window.client.subscribeAsync(filter, { qos: 1 });
    },
    [url, filter, options],
  );
}

const received = (page) => page.evaluate(() => window.received);

for (const tls of [false, true]) {
  test(`a page publishes and receives over ${tls ? "wss" : "ws"}`, { timeout }, async (t) => {
    const broker = await startBroker(t, { tls });
    const page = await visit(t, "127.0.0.1");
    await subscribe(page, broker.websocketUrl, "chat");
    const texts = ["héllo", "x".repeat(1_000_000), "bye"];
    await page.evaluate((texts) => {
      for (const text of texts) window.client.publish("chat", text, { qos: 1 });
    }, texts);
    await page.waitForFunction(() => window.received.length === 3);
    assert.ok((await received(page)).every(([, text], i) => text === texts[i]));
  });
}

test("a page that asks for conflation gets less, and each last value", { timeout }, async (t) => {
  const broker = await startBroker(t);
  const page = await visit(t, "127.0.0.1");
  const policy = JSON.stringify({ throttle: { messages_per_second: 20 }, conflate: ["prices/#"] });
  await subscribe(page, broker.websocketUrl, "prices/#", {
    properties: { userProperties: { "weir-policy": policy } },
  });
  const feed = await mqtt.connectAsync(broker.mqttUrl);
  for (let value = 1; value <= 2000; value++)
    for (const topic of ["prices/tea", "prices/rice"]) feed.publish(topic, String(value));
  await feed.endAsync();

  await page.waitForFunction(() => window.received.filter(([, v]) => v === "2000").length === 2);
  const all = await received(page);
  assert.ok(all.length < 1000, `${all.length} of 4000 came`);
  const tea = all.filter(([topic]) => topic === "prices/tea").map(([, value]) => Number(value));
  assert.ok(tea.every((value, i) => i === 0 || value > tea[i - 1]));
});

test("a foreign page is refused unless its origin is listed", { timeout }, async (t) => {
  const broker = await startBroker(t, { listener: { allowed_origins: [origin("app.test")] } });
  const health = (page) =>
    page.evaluate(
      async (url) => (await fetch(url, { headers: { "X-Requested-With": "test" } })).status,
      `${broker.httpUrl}/healthz`,
    );
  const listed = await visit(t, "app.test");
  await subscribe(listed, broker.websocketUrl, "a");
  assert.equal(await health(listed), 200);

  const foreign = await visit(t, "other.test");
  await assert.rejects(subscribe(foreign, broker.websocketUrl, "a"));
  await until(() => broker.log().includes(`does not list ${origin("other.test")}`));
  await assert.rejects(health(foreign));
});

test("a foreign name that leads to the loopback listener is refused", { timeout }, async (t) => {
  const broker = await startBroker(t);
  const page = await openPage(t, browser);
  const response = await page.goto(broker.httpUrl.replace("127.0.0.1", "rebound.test"));
  assert.equal((await response.json()).error.code, "forbidden_host");
});

test("a token in a cookie signs the page in", { timeout }, async (t) => {
  const secret = "a secret of at least thirty-two bytes";
  const broker = await startBroker(t, {
    files: { "issuer.key": secret },
    config: {
      tokens: { algorithm: "HS256", key: "issuer.key" },
      roles: [{ name: "viewer", subscribe: ["inbox/%u"] }],
    },
  });
  const page = await visit(t, "127.0.0.1");
  await assert.rejects(subscribe(page, broker.websocketUrl, "inbox/ada"), /Not authorized/);

  const value = signToken(secret, { sub: "ada", role: "viewer" });
  await page.context().addCookies([{ name: "weir_token", value, url: broker.httpUrl }]);
  await subscribe(page, broker.websocketUrl, "inbox/ada");
  await assert.rejects(subscribe(page, broker.websocketUrl, "inbox/bob"), /Not authorized/);
});
