import { createStore } from "./store";

export type Theme = "light" | "dark";

const KEY = "cadastre.theme";
const system = matchMedia("(prefers-color-scheme: dark)");

function preferred(): Theme {
  const chosen = localStorage.getItem(KEY);
  if (chosen === "light" || chosen === "dark") return chosen;
  return system.matches ? "dark" : "light";
}

const theme = createStore(preferred());

function apply() {
  theme.set(preferred());
  document.documentElement.dataset.theme = theme.get();
}

/** Follows the system's theme for as long as the user has chosen none. */
export function startTheme() {
  apply();
  system.addEventListener("change", apply);
}

export function chooseTheme(choice: Theme) {
  localStorage.setItem(KEY, choice);
  apply();
}

export const useTheme = theme.useValue;
