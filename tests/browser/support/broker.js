// A real broker for one test, in a folder of its own, on free loopback ports.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

/** How long any wait lasts before it fails the test, in milliseconds. */
export const PATIENCE = 30_000;

/**
 * The path of one of Weir's programs.
 * @param {string} name
 */
export function program(name) {
  const usual = fileURLToPath(new URL("../../../build", import.meta.url));
  return join(process.env.WEIR_BUILD ?? usual, name);
}

/**
 * Waits until `probe` gives something truthy, and returns that.
 * @template T
 * @param {() => T | Promise<T>} probe
 * @param {string} what
 * @returns {Promise<NonNullable<T>>}
 */
export async function until(probe, what = String(probe)) {
  for (const start = performance.now(); performance.now() - start < PATIENCE; await sleep(5)) {
    const result = await probe();
    if (result) return result;
  }
  assert.fail(`gave up waiting for ${what}`);
}

/**
 * Makes a self-signed server.pem for 127.0.0.1, with server.key, and returns the certificate.
 * @param {string} folder
 */
function makeCertificate(folder) {
  const command =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=localhost " +
    "-addext subjectAltName=IP:127.0.0.1 -keyout server.key -out server.pem";
  execFileSync("openssl", command.split(" "), { cwd: folder, stdio: "pipe" });
  return readFileSync(join(folder, "server.pem"), "utf8");
}

/**
 * @typedef {object} BrokerOptions
 * @property {object} [config] the config, but for `listeners`
 * @property {object} [listener] more keys for the HTTP listener
 * @property {Record<string, string>} [files] to put beside the config, by name
 * @property {boolean} [tls] whether the HTTP listener speaks TLS
 */

/**
 * Starts a broker with an MQTT and an HTTP listener. It is stopped when the test ends, and must
 * then exit cleanly, having logged no error.
 * @param {import("node:test").TestContext} test
 * @param {BrokerOptions} options
 */
export async function startBroker(test, { config, listener, files = {}, tls = false } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "weir-"));
  const ca = tls ? makeCertificate(folder) : undefined;
  const security = tls ? { tls: { cert: "server.pem", key: "server.key" } } : {};
  const listeners = [
    { protocol: "mqtt", address: "127.0.0.1:0" },
    { protocol: "http", address: "127.0.0.1:0", ...security, ...listener },
  ];
  const contents = { ...files, "weir.yaml": JSON.stringify({ listeners, ...config }) };
  for (const [name, text] of Object.entries(contents)) writeFileSync(join(folder, name), text);

  const child = spawn(program("weir"), ["--config", "weir.yaml"], { cwd: folder });
  const closed = once(child, "close");
  let log = "";
  /** @type {string[]} */
  const allowed = [];
  child.stderr.setEncoding("utf8").on("data", (text) => (log += text));
  test.after(async () => {
    child.kill();
    const [status] = await closed;
    rmSync(folder, { recursive: true });
    assert.equal(status, 0, log);
    const lines = log.split("\n").filter((line) => !allowed.some((text) => line.includes(text)));
    assert.doesNotMatch(lines.join("\n"), / error: /);
  });

  await until(() => /ready$/m.test(log) || child.exitCode !== null, "the broker to start");
  assert.equal(child.exitCode, null, log);
  const [mqtt, http] = [...log.matchAll(/listening on (\S+)/g)].map((match) => match[1]);
  return {
    mqttUrl: `mqtt://${mqtt}`,
    httpUrl: `${tls ? "https" : "http"}://${http}`,
    websocketUrl: `${tls ? "wss" : "ws"}://${http}/mqtt`,
    ca,
    folder,
    log: () => log,
    /** Lets it log errors that hold `text`. @param {string} text */
    allowError: (text) => void allowed.push(text),
  };
}
