import css from "@eslint/css";
import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";

export default defineConfig([
  { files: ["**/*.js"], extends: [js.configs.recommended], languageOptions: { globals: globals.browser } },
  { files: ["tests/*.js"], languageOptions: { globals: globals.node } },
  {
    files: ["assets/*.css"],
    language: "css/css",
    extends: [css.configs.recommended],
    rules: {
      // The files are served as one, and the first has the variables.
      "css/no-invalid-properties": ["error", { allowUnknownVariables: true }],
      // A browser that lacks one of these two only looks a little plainer.
      "css/use-baseline": ["error", { available: 2024, allowProperties: ["accent-color"] }],
    },
  },
]);
