import { DialogTitle } from "@radix-ui/react-dialog";
import { useEffect, useEffectEvent } from "react";
import { Modal } from "@/components/Dialog";
import { Kbd } from "@/components/Kbd";
import { QuickSearch, type PageShortcut } from "./QuickSearch";

export function Palette({ pages, onClose }: { pages: PageShortcut[]; onClose: () => void }) {
  return (
    <Modal onClose={onClose} className="max-w-2xl">
      <DialogTitle className="sr-only">Search</DialogTitle>
      <QuickSearch pages={pages} onLeave={onClose} />
      <p className="flex items-center gap-1.5 border-t px-4 py-2 text-xs text-faint max-md:hidden">
        <Kbd>↑</Kbd>
        <Kbd>↓</Kbd>
        <span className="mr-3">Move</span>
        <Kbd>Enter</Kbd>
        <span className="mr-3">Open</span>
        <Kbd>Esc</Kbd>Close
      </p>
    </Modal>
  );
}

/** Ctrl+K or ⌘K anywhere, and a slash wherever it would not be typed. */
export function usePaletteKeys(open: () => void) {
  const onKeyDown = useEffectEvent((event: KeyboardEvent) => {
    const typing =
      event.target instanceof Element &&
      event.target.closest("input:not([type=checkbox]), textarea, select, [contenteditable=true]");
    if (event.ctrlKey || event.metaKey ? event.key === "k" : event.key === "/" && !typing) {
      event.preventDefault();
      open();
    }
  });
  useEffect(() => {
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);
}
