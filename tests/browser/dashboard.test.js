// The dashboard, used as an operator would use it.
import assert from "node:assert/strict";
import { pbkdf2Sync } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { PATIENCE, until } from "./support/broker.js";
import { launchBrowser } from "./support/browser.js";
import { startDashboard } from "./support/dashboard.js";
import { signToken } from "./support/token.js";

const timeout = 2 * PATIENCE;
const phones = {
  name: "phones",
  match: { client_id: "phone-*" },
  throttle: { messages_per_second: 1 },
};
const config = { policies: [phones] };
let browser;

before(async () => (browser = await launchBrowser()));
after(() => browser.close());

const listed = (page) => page.locator("tbody td.id").allTextContents();
const expectListed = (page, ids) =>
  until(async () => isDeepStrictEqual(await listed(page), ids), `the list to be ${ids}`);
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
const see = (page, text) => page.getByText(text).first().waitFor();

async function retune(page, values) {
  for (const [label, value] of Object.entries(values))
    await page.getByLabel(label, { exact: true }).fill(value);
  await press(page, "Apply");
}

test("the page and its files carry a strict policy", { timeout }, async (t) => {
  const { broker, page, visit } = await startDashboard(t, browser);
  const policy = (await visit()).headers()["content-security-policy"];
  assert.match(policy, /^default-src 'none'; script-src 'self';.*trusted-types 'none'$/);
  await see(page, "No client is connected");
  await see(page, /^Healthy/);
  for (const name of ["missing.js", "..%2Fbuild.mk", "lib"])
    assert.equal((await fetch(`${broker.httpUrl}/dashboard/${name}`)).status, 404);
  for (const route of ["nowhere", "policies/x"]) {
    await visit(route);
    await see(page, "There is no such page");
  }
});

test("charts give rates by the broker's clock, and mind restarts", { timeout }, async (t) => {
  const { page, visit } = await startDashboard(t, browser);
  let reading;
  await page.route("**/v1/stats", async (route) => {
    const stats = await (await route.fetch()).json();
    await route.fulfill({ json: { ...stats, ...reading } });
  });
  const figures = () => page.locator(".figure strong").allTextContents();
  const readings = [
    [{ uptime_ms: 5000, received: 100, sent: 100, conflated: 100 }, ["–", "–", "–"]],
    [{ uptime_ms: 7000, received: 3100, sent: 101, conflated: 100 }, ["1.5K", "0.5", "0"]],
    [{ uptime_ms: 1000, received: 9000, sent: 0, conflated: 0 }, ["–", "–", "–"]],
  ];
  for (const [stats, expected] of readings) {
    reading = stats;
    await visit();
    await see(page, `${stats.uptime_ms / 1000}.0 s`);
    assert.deepEqual(await figures(), expected);
  }
  await page.unrouteAll({ behavior: "wait" });
});

test("ids of any shape stay text, and lead to their own client", { timeout }, async (t) => {
  const { page, visit, connect, call } = await startDashboard(t, browser);
  const ids = [
    `<img src=x onerror=alert(1)>"'</td><script>alert(2)</script>`,
    "a/../b/policy?x=1&y=%2F#z+ %",
    "  ünï \u202ecode 🌊\\",
    "__proto__",
  ];
  for (const id of ids) {
    await connect(id, "<b>x</b>/#");
    await visit("clients");
    await page.getByRole("searchbox").fill(id);
    await expectListed(page, [id]);
    await page.keyboard.press("Enter");
    await see(page, "<b>x</b>/#");
    assert.equal(await page.locator("h1").textContent(), id);
    await retune(page, { messages_per_second: "7" });
    await see(page, "In force");
    assert.equal(await page.locator("main :is(img, script, b)").count(), 0);
  }
  assert.deepEqual(
    (await call("/v1/overrides")).overrides.map(({ id }) => id),
    ids,
  );
  await visit("policies");
  for (const [i, id] of ids.entries()) {
    const left = ids.slice(i);
    await until(async () => isDeepStrictEqual(await page.locator("td a").allTextContents(), left));
    await page.getByRole("button", { name: "Remove" }).first().click();
    await until(async () => !(await call(`/v1/clients/${encodeURIComponent(id)}`)).overridden);
  }
});

test("an id that a browser would resolve as a path is not sent as one", { timeout }, async (t) => {
  const { page, visit, connect } = await startDashboard(t, browser);
  await connect(".");
  await visit("clients");
  await page.locator("td.id a").click();
  await see(page, "A browser cannot put “.” in a path");
});

test("clients are sorted by queue age, or by a chosen column", { timeout }, async (t) => {
  const slow = { policies: [{ ...phones, throttle: { message_interval: "1h" } }] };
  const { page, visit, connect, call } = await startDashboard(t, browser, { config: slow });
  const feed = await connect("feed");
  for (const [id, messages] of [
    ["phone-b", 2],
    ["phone-c", 9],
    ["phone-a", 5],
  ]) {
    await connect(id, id);
    for (let i = 0; i < messages; i++) await feed.publishAsync(id, "x", { qos: 1 });
    await until(async () => (await call(`/v1/clients/${id}`)).oldest_ms > 20);
  }
  await visit("clients");
  await expectListed(page, ["phone-b", "phone-c", "phone-a", "feed"]);
  await press(page, "Queued");
  await expectListed(page, ["phone-c", "phone-a", "phone-b", "feed"]);
  await page.keyboard.press("Enter");
  await expectListed(page, ["feed", "phone-b", "phone-a", "phone-c"]);
  await press(page, "Client");
  await page.getByLabel("Waits on").selectOption("throttle");
  await page.reload();
  await expectListed(page, ["phone-a", "phone-b", "phone-c"]);
  assert.equal(await page.locator("[aria-sort=ascending]").textContent(), "Client");
});

test("a long list is paged, and follows the list as it shrinks", { timeout }, async (t) => {
  const { page, visit, connect } = await startDashboard(t, browser);
  const ids = Array.from({ length: 52 }, (_, i) => `c${100 + i}`);
  const clients = await Promise.all(ids.map((id) => connect(id)));
  await visit("clients?sort=id");
  await expectListed(page, ids.slice(0, 50));
  await press(page, "Next");
  await expectListed(page, ids.slice(50));
  for (const client of clients.slice(3)) client.end();
  await expectListed(page, ids.slice(0, 3));
});

test("a stalled client is first, explained, and can be disconnected", { timeout }, async (t) => {
  const { page, visit, connect } = await startDashboard(t, browser);
  await connect("alert", "other");
  const stuck = await connect("stuck", "feed", { properties: { receiveMaximum: 1 } });
  stuck.handleMessage = () => {}; // never done, so never acknowledged
  const feed = await connect("feed");
  for (let i = 0; i < 3; i++) await feed.publishAsync("feed", "x", { qos: 1 });
  await visit();
  await page.locator("tr.stalled:first-child").getByRole("link", { name: "stuck" }).click();
  await see(page, "It is not acknowledging fast enough");
  await press(page, "Disconnect…");
  await press(page, "Disconnect");
  await see(page, "No client has this id now");
});

test("retuning holds the new rate and loses nothing", { timeout }, async (t) => {
  const { page, visit, connect, call } = await startDashboard(t, browser, { config });
  const [rate, total] = [200, 300];
  const got = [];
  const phone = await connect("phone-1", "feed");
  phone.on("message", (_, payload) => got.push(Number(payload)));
  const feed = await connect("feed");
  for (let i = 0; i < total; i++) feed.publish("feed", String(i));
  await visit("clients/phone-1");
  await see(page, "It is held to its throttle");
  await see(page, "limit 1/s");

  const start = performance.now();
  const { sent } = await call("/v1/clients/phone-1");
  await retune(page, { messages_per_second: String(rate) });
  await until(() => got.length === total); // at the old rate, that would take five minutes
  const seconds = (performance.now() - start) / 1000;
  assert.ok(total - sent <= rate * (seconds + 0.02) + 1, `${total - sent} came in ${seconds} s`);
  assert.deepEqual(got, [...Array(total).keys()]);
  await see(page, `limit ${rate}/s`);
  const { override } = await call("/v1/clients/phone-1");
  assert.deepEqual(override, { throttle: { messages_per_second: rate } });

  await press(page, "Remove override");
  await see(page, "It follows its policy again");
  assert.equal(await page.getByLabel("messages_per_second").inputValue(), "1");
  assert.equal((await call("/v1/clients/phone-1")).override, null);
});

test("a client's limit is the least of all its throttlers", { timeout }, async (t) => {
  const throttle = { messages_per_second: 50, bytes_per_second: "20KiB" };
  const { page, visit, connect } = await startDashboard(t, browser, {
    config: { policies: [{ throttle }] },
  });
  const request = { throttle: { message_interval: "250ms", buffer_interval: "2s" } };
  await connect("modest", "a", {
    properties: { userProperties: { "weir-policy": JSON.stringify(request) } },
  });
  await visit("clients/modest");
  await see(page, "limit 4/s");
  await see(page, "limit 8 KiB/s");
  assert.equal(await page.getByLabel("bytes_per_second").inputValue(), "20KiB");
});

test("an offline session can be ended", { timeout }, async (t) => {
  const { page, visit, connect, call } = await startDashboard(t, browser);
  await (await connect("away", "a", { clean: false, protocolVersion: 4 })).endAsync();
  await visit("clients/away");
  await see(page, "It is offline");
  await press(page, "End session…");
  await press(page, "End session");
  await see(page, "No client has this id now");
  assert.equal((await call("/v1/clients")).total, 0);
});

test("an error stands beside its field, and edits add to an override", { timeout }, async (t) => {
  const { page, visit, connect, call } = await startDashboard(t, browser, { config });
  await connect("phone-1");
  await call("/v1/clients/phone-1/policy", "PUT", { throttle: { message_interval: "1s" } });
  await visit("clients/phone-1");
  await page.getByText("Queue", { exact: true }).click();
  const cases = [
    ["bytes_per_second", "5 apples", ""],
    ["filter", "a/#/b", "prices/#"],
    ["interval", "soon", "5s"],
    ["max_messages", "0", "10"],
  ];
  for (const [label, wrong, right] of cases) {
    await retune(page, { [label]: wrong });
    const error = page.locator(".field:has([aria-invalid]:focus)", { hasText: wrong });
    assert.equal(await error.locator("label").textContent(), label);
    await page.getByLabel(label, { exact: true }).fill(right);
  }
  await page.keyboard.press("Enter");
  await see(page, "In force");
  const { throttle, conflate, queue } = await call("/v1/clients/phone-1");
  assert.deepEqual(throttle, { message_interval: "1s" });
  assert.deepEqual(conflate, [{ filter: "prices/#", interval: "5s" }]);
  assert.equal(Number(queue.max_messages), 10);
});

test("polling updates a form at rest, and never one in use", { timeout }, async (t) => {
  const { page, visit, connect, call } = await startDashboard(t, browser, { config });
  await connect("phone-1");
  await visit("clients/phone-1");
  const rate = page.getByLabel("messages_per_second");
  const override = async (messages_per_second) => {
    await call("/v1/clients/phone-1/policy", "PUT", { throttle: { messages_per_second } });
    await see(page, `limit ${messages_per_second}/s`);
  };
  await override(2);
  assert.equal(await rate.inputValue(), "2");
  await rate.fill("4");
  await override(3);
  await page.keyboard.type("5");
  await rate.blur();
  await override(6);
  assert.equal(await rate.inputValue(), "45");
});

test("polling leaves the keyboard's focus where it is", { timeout }, async (t) => {
  const { page, visit, connect } = await startDashboard(t, browser, { config });
  await visit("policies");
  await page.getByRole("link", { name: "0 clients" }).first().focus();
  await connect("phone-1");
  await page.locator(":focus", { hasText: "1 client" }).press("Enter");
  await expectListed(page, ["phone-1"]);
});

test("polling stops while hidden, and outlasts being offline", { timeout }, async (t) => {
  const { page, visit } = await startDashboard(t, browser);
  await page.clock.install();
  await visit();
  await see(page, /^Healthy/);
  const setHidden = (value) =>
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, value);
  await setHidden(true);
  await page.evaluate(() => {
    const { fetch } = window;
    window.calls = 0;
    window.fetch = (...call) => (window.calls++, fetch(...call));
  });
  await page.clock.runFor(5000);
  assert.equal(await page.evaluate(() => window.calls), 0);

  await page.context().setOffline(true);
  await setHidden(false);
  await see(page, "The broker does not answer");
  await page.context().setOffline(false);
  await see(page, /^Healthy/);
});

test(
  "a failed health check is shown, beside figures that are still live",
  { timeout },
  async (t) => {
    const { page, visit, connect } = await startDashboard(t, browser);
    const error = { code: "store_stalled", message: "the disk is not answering" };
    await page.route("**/healthz", (route) => route.fulfill({ status: 503, json: { error } }));
    await connect("phone-1");
    await visit();
    await see(page, `The broker is unhealthy: ${error.message}`);
    await expectListed(page, ["phone-1"]);
    assert.equal(await page.getByLabel("Health").textContent(), "Failing");
    assert.equal(await page.locator(".stale").count(), 0);
  },
);

test("reloading shows the new policies, or why there are none", { timeout }, async (t) => {
  const { broker, page, visit } = await startDashboard(t, browser, { config });
  const path = join(broker.folder, "weir.yaml");
  const text = readFileSync(path, "utf8");
  await visit("policies");
  await see(page, "1 msg/s");
  writeFileSync(path, text.replace('"messages_per_second":1', '"messages_per_second":25'));
  await press(page, "Reload config");
  await see(page, "25 msg/s");
  broker.allowError("reload changed nothing");
  writeFileSync(path, text.replace("throttle", "throtle"));
  await press(page, "Reload config");
  await see(page, /weir.yaml:1: .*did you mean "throttle"/);
});

test("with access rules, only an admin who signs in sees anything", { timeout }, async (t) => {
  const password = "pässword: 🌊";
  const salt = Buffer.alloc(18, 1);
  const parts = [salt, pbkdf2Sync(password, salt, 1000, 33, "sha512")];
  const [salt64, hash64] = parts.map((part) => part.toString("base64"));
  const password_hash = `$pbkdf2-sha512$i=1000$${salt64}$${hash64}`;
  const roles = [{ name: "ops", admin: true }, { name: "viewer" }];
  const users = roles.map(({ name }) => ({ name, role: name, password_hash }));
  const key = "a secret of at least thirty-two bytes";
  const { page, visit } = await startDashboard(t, browser, {
    files: { "issuer.key": key },
    config: { roles, users, tokens: { algorithm: "HS256", key: "issuer.key" } },
  });
  const signIn = async (user, secret) => {
    await page.getByLabel("User", { exact: true }).fill(user);
    await page.getByLabel("Password or token").fill(secret);
    await page.keyboard.press("Enter");
  };
  await visit("policies");
  await signIn("ops", "wrong");
  await see(page, "the credentials are wrong");
  await signIn("viewer", password);
  await see(page, "admin: true");
  await signIn("ops", password);
  await see(page, "every client that is left");
  assert.equal(await page.evaluate(() => localStorage.length + sessionStorage.length), 0);
  await press(page, "Sign out");
  await page.getByRole("heading", { name: "Sign in" }).waitFor();
  assert.equal(await page.getByLabel("Password or token").inputValue(), "");
  await signIn("", signToken(key, { sub: "ada", role: "ops" }));
  await see(page, "every client that is left");
});

test("no page is wider than a phone", { timeout }, async (t) => {
  const viewport = { width: 360, height: 740 };
  const { page, visit, connect } = await startDashboard(t, browser, { config }, { viewport });
  const id = "x".repeat(300);
  await connect(id, id);
  const pages = {
    "": id,
    clients: id,
    [`clients/${id}`]: "QoS 1",
    policies: "1 msg/s",
    tables: "None yet",
  };
  for (const [route, text] of Object.entries(pages)) {
    await visit(route);
    await see(page, text);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, route);
  }
});
