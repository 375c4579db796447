import { useCallback } from "react";
import { useSearchParams } from "react-router";

type Changes = Record<string, string | readonly string[] | null | undefined>;

/** The address's parameters, and a way to change some and keep the rest. An empty value removes one. */
export function useAddress() {
  const [params, setParams] = useSearchParams();
  const update = useCallback(
    (changes: Changes, { replace = false } = {}) => {
      // The router's copy lags behind a change that has not been drawn yet.
      const next = new URLSearchParams(location.search);
      for (const [key, value] of Object.entries(changes)) {
        next.delete(key);
        for (const item of [value].flat()) if (item) next.append(key, item);
      }
      setParams(next, { replace });
    },
    [setParams],
  );
  return [params, update] as const;
}

/** The time in the past that the address asks for, or null for the present. */
export function useAsOf() {
  const asOf = useSearchParams()[0].get("asOf");
  return asOf && !Number.isNaN(Date.parse(asOf)) ? asOf : null;
}

/** Adds the time being viewed to a path, so that following it stays in the past. */
export function useKeepAsOf() {
  const asOf = useAsOf();
  return useCallback(
    (path: string) =>
      asOf ? `${path}${path.includes("?") ? "&" : "?"}asOf=${encodeURIComponent(asOf)}` : path,
    [asOf],
  );
}
