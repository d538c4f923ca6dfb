import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  // Tests hold functions that run in the page, too.
  { languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
