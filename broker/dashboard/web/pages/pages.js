/** The pages. To add one, write its function and give it a row here. */
import { clientPage } from "./client.js";
import { clientsPage } from "./clients.js";
import { overviewPage } from "./overview.js";
import { policiesPage } from "./policies.js";
import { tablesPage } from "./tables.js";
import { sourcesPage } from "./sources.js";

/**
 * What a page is given, each time that it is opened.
 * @typedef {object} Visit
 * @property {import("../lib/api.js").Api} api
 * @property {import("../lib/monitor.js").Monitor} monitor
 * @property {string} name The NAME of `#/PATH/NAME`, decoded.
 * @property {URLSearchParams} query
 * @property {AbortSignal} signal Aborts when the page is left.
 * @property {(task: (signal: AbortSignal) => Promise<void>) => () => void} watch Polls with `task`
 *   while the page is in sight, and shows its errors. Gives a function that polls at once.
 */

/** @typedef {(visit: Visit) => import("../lib/dom.js").Child[]} Page */

/** `page` is at `#/PATH`, and `itemPage` at `#/PATH/NAME`.
 * @type {{path: string, title: string, page: Page, itemPage?: Page}[]} */
export const PAGES = [
  { path: "", title: "Overview", page: overviewPage },
  { path: "clients", title: "Clients", page: clientsPage, itemPage: clientPage },
  { path: "policies", title: "Policies", page: policiesPage },
  { path: "tables", title: "Tables", page: tablesPage },
  { path: "sources", title: "Sources", page: sourcesPage },
];
