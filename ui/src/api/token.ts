import { createStore } from "@/lib/store";

const KEY = "cadastre.token";

/** The bearer token. It is shared between tabs, so that a link opened in a new one works. */
export const token = createStore(localStorage.getItem(KEY));

export function saveToken(value: string | null) {
  if (value) localStorage.setItem(KEY, value);
  else localStorage.removeItem(KEY);
  token.set(value);
}

addEventListener("storage", (event) => {
  if (event.key === KEY) token.set(event.newValue);
});
