// Headless Chromium, found on PATH or named by the CHROMIUM variable.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { PATIENCE } from "./broker.js";

/**
 * Launches a browser, for the caller to close. One serves a whole file of tests.
 * @param {string[]} args more of Chromium's flags
 */
export function launchBrowser(args = []) {
  const candidates = (process.env.PATH ?? "").split(delimiter).map((at) => join(at, "chromium"));
  const executablePath = process.env.CHROMIUM ?? candidates.find((path) => existsSync(path));
  assert.ok(executablePath, "chromium is not on PATH; install it, or set CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", ...args] });
}

/**
 * A page with cookies and storage of its own, closed when the test ends. An exception that the
 * page does not catch fails the test.
 * @param {import("node:test").TestContext} test
 * @param {import("playwright-core").Browser} browser
 * @param {import("playwright-core").BrowserContextOptions} options
 */
export async function openPage(test, browser, options = {}) {
  const context = await browser.newContext({ ignoreHTTPSErrors: true, ...options });
  context.setDefaultTimeout(PATIENCE);
  const page = await context.newPage();
  /** @type {Error[]} */
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  test.after(async () => {
    await context.close();
    assert.deepEqual(errors, []);
  });
  return page;
}
