// The dashboard of a real broker, and MQTT clients for it to show.
import assert from "node:assert/strict";
import mqtt from "mqtt";
import { startBroker } from "./broker.js";
import { openPage } from "./browser.js";

/**
 * Starts a broker and gives a blank page for its dashboard. The test fails if the page calls
 * another origin, breaks its Content-Security-Policy or opens a dialog of the browser's.
 * @param {import("node:test").TestContext} test
 * @param {import("playwright-core").Browser} browser
 * @param {import("./broker.js").BrokerOptions} options
 * @param {import("playwright-core").BrowserContextOptions} pageOptions
 */
export async function startDashboard(test, browser, options = {}, pageOptions = {}) {
  const page = await openPage(test, browser, pageOptions);
  const broker = await startBroker(test, options);
  /** @type {string[]} */
  const faults = [];
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== broker.httpUrl) faults.push(request.url());
  });
  page.on("console", (message) => {
    if (/Content.Security.Policy|Trusted/.test(message.text())) faults.push(message.text());
  });
  page.on("dialog", (dialog) => faults.push(dialog.message()));
  test.after(() => assert.deepEqual(faults, []));

  return {
    broker,
    page,
    /** @param {string} route What follows `#/`. */
    visit: (route = "") => page.goto(`${broker.httpUrl}/#/${route}`),
    /**
     * Calls the API from outside the browser.
     * @param {string} path
     * @param {string} method
     * @param {object | string} [body]
     */
    async call(path, method = "GET", body) {
      const text = typeof body === "string" ? body : JSON.stringify(body);
      const response = await fetch(broker.httpUrl + path, { method, body: text });
      const answer = await response.json();
      assert.ok(response.ok, JSON.stringify(answer));
      return answer;
    },
    /**
     * An MQTT client, subscribed to `filter` if there is one.
     * @param {string} clientId
     * @param {string} [filter]
     * @param {mqtt.IClientOptions} more
     */
    async connect(clientId, filter, more = {}) {
      const settings = { clientId, reconnectPeriod: 0, ...more };
      const client = await mqtt.connectAsync(broker.mqttUrl, { protocolVersion: 5, ...settings });
      client.on("error", () => {}); // the broker stops first
      test.after(() => client.end(true));
      if (filter) await client.subscribeAsync(filter, { qos: 1 });
      return client;
    },
  };
}
