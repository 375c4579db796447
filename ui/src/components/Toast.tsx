import { useEffect } from "react";
import { createStore } from "@/lib/store";

const current = createStore<{ text: string } | null>(null);

/** Confirms in passing that something worked. A failure belongs beside its cause, if that stays. */
export const toast = (text: string) => current.set({ text });

export function Toaster() {
  const message = current.useValue();
  useEffect(() => {
    const timer = setTimeout(() => current.set(null), 3500);
    return () => clearTimeout(timer);
  }, [message]);
  return (
    <div
      aria-live="polite"
      className="pointer-events-none fixed inset-x-4 bottom-6 z-60 flex justify-center"
    >
      {message && (
        <p className="rounded-lg bg-ink px-3.5 py-2 font-medium text-surface shadow-float">
          {message.text}
        </p>
      )}
    </div>
  );
}
