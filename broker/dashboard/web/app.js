/** Signs in, follows the address from page to page, and keeps the broker's totals current. */
import { Api, messageOf, statusOf } from "./lib/api.js";
import { Monitor } from "./lib/monitor.js";
import { poll } from "./lib/poll.js";
import { PAGES } from "./pages/pages.js";
import { signInPage } from "./pages/sign-in.js";
import { frame } from "./parts/frame.js";
import { empty } from "./parts/widgets.js";

/** @param {unknown} error From the health check. */
function faultIn(error) {
  if (statusOf(error) !== 503) throw error;
  return messageOf(error);
}

/** All that happens with one set of credentials, or with none. */
class Session {
  #monitor = new Monitor();
  #life = new AbortController();
  #visit = new AbortController();
  /** @type {unknown} */
  #brokerError = null;
  /** The last outcome of each of the page's polls. @type {Map<unknown, unknown>} */
  #pageErrors = new Map();

  /** @param {Api} api */
  constructor(api) {
    this.api = api;
    const { signal } = this.#life;
    view.showAccess({ isAdmitted: true, canSignOut: api.isSignedIn });
    addEventListener("hashchange", () => this.#open(), { signal });
    poll(
      signal,
      async (signal) => {
        this.#monitor.add(await api.call("v1/stats", { signal }));
        this.#monitor.fault = await api.call("healthz", { signal }).then(() => "", faultIn);
      },
      (error) => this.#reportOnBroker(error),
    );
    this.#open();
  }

  /** @param {string} reason */
  end(reason) {
    this.#life.abort();
    this.#visit.abort();
    view.showAccess({ isAdmitted: false, canSignOut: false });
    view.showHealth(new Monitor(), null, null);
    const form = signInPage(reason, (api) => (session = new Session(api)));
    view.showPage("Sign in", undefined, form);
  }

  /** @param {unknown} error */
  #reportOnBroker(error) {
    const status = statusOf(error);
    if (status === 401 || status === 403)
      return this.end(status === 403 || this.#monitor.stats ? messageOf(error) : "");
    this.#brokerError = error;
    this.#showHealth();
  }

  #showHealth() {
    const pageError = [...this.#pageErrors.values()].find((e) => e && statusOf(e) !== 401);
    view.showHealth(this.#monitor, this.#brokerError, pageError);
  }

  #open() {
    this.#visit.abort();
    this.#visit = new AbortController();
    this.#pageErrors.clear();
    this.#showHealth();
    const [, path = "", item = "", query] = /^#\/([^/?]*)\/?([^?]*)(.*)/.exec(location.hash) ?? [];
    const entry = PAGES.find((candidate) => candidate.path === path);
    const page = item ? entry?.itemPage : entry?.page;
    try {
      if (!entry || !page) throw new Error("There is no such page.");
      const name = decodeURIComponent(item);
      view.showPage(name || entry.title, path, page(this.#visitTo(name, query)));
    } catch (error) {
      view.showPage("Not found", path, [empty(messageOf(error))]);
    }
  }

  /**
   * @param {string} name
   * @param {string | undefined} query
   * @returns {import("./pages/pages.js").Visit}
   */
  #visitTo(name, query) {
    const { signal } = this.#visit;
    return {
      api: this.api,
      monitor: this.#monitor,
      name,
      query: new URLSearchParams(query),
      signal,
      watch: (task) =>
        poll(signal, task, (error) => {
          this.#pageErrors.set(task, error);
          this.#showHealth();
        }),
    };
  }
}

const view = frame(PAGES, () => session.end(""));
let session = new Session(new Api());
