// MQTT.js in Node, over WebSocket.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "node:test";
import mqtt from "mqtt";
import { PATIENCE, startBroker, until } from "./support/broker.js";

const timeout = 2 * PATIENCE;

async function connect(t, url, options) {
  const client = await mqtt.connectAsync(url, { reconnectPeriod: 0, ...options });
  t.after(() => client.end(true));
  client.received = [];
  client.on("message", (topic, payload, packet) => client.received.push(packet));
  return client;
}

for (const tls of [false, true]) {
  for (const protocolVersion of [4, 5]) {
    const how = `protocol level ${protocolVersion} over ${tls ? "wss" : "ws"}`;
    test(`${how} carries every QoS and size, both ways`, { timeout }, async (t) => {
      const broker = await startBroker(t, { tls });
      const web = await connect(t, broker.websocketUrl, { protocolVersion, ca: broker.ca });
      const plain = await connect(t, broker.mqttUrl);
      const payloads = [0, 1, 125, 126, 65535, 65536, 2_000_000].map((size) => randomBytes(size));
      for (const [from, to, topic] of [
        [web, plain, "up"],
        [plain, web, "down"],
      ]) {
        await to.subscribeAsync(topic, { qos: 2 });
        for (const [i, payload] of payloads.entries()) {
          await from.publishAsync(topic, payload, { qos: i % 3 });
          const packet = await until(() => to.received.shift());
          assert.equal(packet.qos, i % 3);
          assert.ok(packet.payload.equals(payload), `${payload.length} bytes came changed`);
        }
      }
    });
  }
}

test("a will fires on a cut connection and not on a clean end", { timeout }, async (t) => {
  const broker = await startBroker(t);
  const watcher = await connect(t, broker.mqttUrl);
  await watcher.subscribeAsync("gone/+");
  const leave = (name) =>
    connect(t, broker.websocketUrl, { will: { topic: `gone/${name}`, payload: "x" } });
  await (await leave("politely")).endAsync();
  (await leave("abruptly")).stream.destroy();
  assert.equal((await until(() => watcher.received[0])).topic, "gone/abruptly");
});

test("a session moves from WebSocket to TCP with its backlog", { timeout }, async (t) => {
  const broker = await startBroker(t);
  const session = { clientId: "roamer", clean: false };
  const web = await connect(t, broker.websocketUrl, session);
  await web.subscribeAsync("news", { qos: 1 });
  await web.endAsync();
  await (await connect(t, broker.websocketUrl)).publishAsync("news", "kept", { qos: 1 });

  const plain = mqtt.connect(broker.mqttUrl, { reconnectPeriod: 0, ...session });
  t.after(() => plain.end(true));
  const payload = await new Promise((resolve) => plain.on("message", (_, data) => resolve(data)));
  assert.equal(String(payload), "kept");
});
