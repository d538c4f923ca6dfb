import { h, refresh } from "../lib/dom.js";
import { button, outcome } from "./widgets.js";

/**
 * A button that disconnects a client, once the operator has confirmed it.
 * @param {import("../lib/api.js").Api} api
 * @param {string} path The client's.
 * @param {() => void} changed
 */
export function disconnectButton(api, path, changed) {
  const endSession = h("input", { type: "checkbox" });
  const choice = h(
    "label",
    { class: "row" },
    endSession,
    "End its session, and discard the backlog",
  );
  const result = outcome();
  const confirm = button(
    "Disconnect",
    () =>
      result.of(async () => {
        await api.call(`${path}?end_session=${endSession.checked}`, { method: "DELETE" });
        dialog.close();
        changed();
        return "";
      }),
    "danger",
  );
  const dialog = h("dialog", { class: "card", "aria-label": "Disconnect this client?" });
  dialog.append(
    h(
      "div",
      { class: "stack" },
      h("h2", {}, "Disconnect this client?"),
      h("p", {}, "It is free to connect again. Only a persistent session keeps its backlog."),
      choice,
      result.element,
      h(
        "div",
        { class: "row" },
        button("Cancel", () => dialog.close(), "end"),
        confirm,
      ),
    ),
  );
  const open = button(
    "Disconnect…",
    () => {
      endSession.checked = endSession.disabled = isOffline;
      dialog.showModal();
    },
    "danger",
  );
  let isOffline = false;

  return {
    element: h("div", { class: "end" }, open, dialog),
    /** @param {import("../lib/types.js").ClientDetails} client */
    show({ connected, persistent }) {
      isOffline = !connected;
      choice.hidden = !persistent;
      const label = connected ? "Disconnect" : "End session";
      refresh(confirm, label);
      refresh(open, `${label}…`);
    },
  };
}
