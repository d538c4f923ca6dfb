import { messageOf, statusOf } from "../lib/api.js";
import { fill, h, refresh } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { badge, button, notice } from "./widgets.js";

/** @typedef {import("../lib/monitor.js").Monitor} Monitor */

/** @param {Monitor} monitor @param {unknown} error */
function healthBadge({ stats, fault }, error) {
  if (error || fault) return badge("red", statusOf(error) === 0 ? "Offline" : "Failing");
  if (!stats?.above_high_mark) return stats && badge("teal", "Healthy");
  return badge("amber", `${plural(stats.above_high_mark, "queue")} nearly full`);
}

/** @param {unknown} error */
function trouble(error) {
  return statusOf(error) === 0
    ? notice("red", messageOf(error), "These are the last figures that it gave. Trying again…")
    : notice("red", "This cannot be shown:", messageOf(error));
}

/**
 * Fills the document with what surrounds every page: navigation, health, and a line for trouble.
 * @param {{path: string, title: string}[]} pages
 * @param {() => void} onSignOut
 */
export function frame(pages, onSignOut) {
  const links = pages.map(({ path, title }) => h("a", { href: `#/${path}` }, title));
  const nav = h("nav", { "aria-label": "Pages" }, ...links);
  const health = h("span", { role: "status", "aria-label": "Health" });
  const signOut = button("Sign out", onSignOut, "link");
  const alert = h("div", { role: "alert" });
  const main = h("main", { tabindex: -1 });
  const logo = h("img", { src: "dashboard/icon.svg", alt: "", width: 26, height: 26 });
  const brand = h("a", { class: "brand", href: "#/" }, logo, "Weir");
  const bar = h("div", {}, brand, nav, h("div", { class: "row end" }, health, signOut));
  fill(document.body, h("header", { class: "top" }, bar), main);

  return {
    /** @param {{isAdmitted: boolean, canSignOut: boolean}} access */
    showAccess({ isAdmitted, canSignOut }) {
      nav.hidden = !isAdmitted;
      signOut.hidden = !canSignOut;
    },
    /** @param {string} title @param {string | undefined} path @param {import("../lib/dom.js").Child[]} content */
    showPage(title, path, content) {
      document.title = `${title} · Weir`;
      links.forEach((link, i) => (link.ariaCurrent = pages[i]?.path === path ? "page" : null));
      fill(main, alert, ...content);
      scrollTo(0, 0);
      /** @type {HTMLElement} */
      const first = main.querySelector("[autofocus]") ?? main;
      first.focus({ preventScroll: true });
    },
    /**
     * @param {Monitor} monitor
     * @param {unknown} brokerError
     * @param {unknown} pageError
     */
    showHealth(monitor, brokerError, pageError) {
      const error = brokerError ?? pageError;
      refresh(health, healthBadge(monitor, brokerError));
      const fault = monitor.fault && notice("red", "The broker is unhealthy:", monitor.fault);
      refresh(alert, error ? trouble(error) : fault);
      main.classList.toggle("stale", Boolean(error));
    },
  };
}
