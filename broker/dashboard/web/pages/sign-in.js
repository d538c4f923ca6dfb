import { Api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { field, note, notice, outcome } from "../parts/widgets.js";

/**
 * @param {string} reason Why the broker asks, if there is more to it than not having signed in.
 * @param {(api: Api) => void} enter Called with credentials that the broker has taken.
 */
export function signInPage(reason, enter) {
  const user = h("input", {
    name: "user",
    autocomplete: "username",
    autocapitalize: "none",
    autofocus: true,
  });
  const secret = h("input", {
    name: "secret",
    type: "password",
    autocomplete: "current-password",
    required: true,
  });
  const result = outcome();
  const form = h(
    "form",
    { class: "card stack sign-in" },
    h("h1", {}, "Sign in"),
    note("The dashboard needs a role with admin rights. With a token, leave the user blank."),
    reason && notice("amber", "The broker refused:", reason),
    !isSecureContext && notice("red", "Not encrypted.", "Others on the network can read this."),
    field("User", user).element,
    field("Password or token", secret).element,
    result.element,
    h("button", { class: "primary" }, "Sign in"),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    void result.of(async () => {
      const api = new Api({ user: user.value, secret: secret.value });
      await api.call("v1/stats");
      enter(api);
      return "";
    });
  });
  return [form];
}
