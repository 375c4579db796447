// For the JavaScript outside `ui`, which has a configuration of its own.
import js from "@eslint/js";

export default [js.configs.recommended];
