// For all of the project's JavaScript. It is here because this is the only npm package.
import js from "@eslint/js";

export default [js.configs.recommended];
