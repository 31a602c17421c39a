import js from "@eslint/js";
import globals from "globals";

export default [js.configs.recommended, { files: ["api/src/**/*.js"], languageOptions: { globals: globals.browser } }];
