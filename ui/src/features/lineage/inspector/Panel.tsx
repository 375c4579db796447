import { X } from "lucide-react";
import { useEffect, useRef, type ReactNode } from "react";
import { IconButton } from "@/components/Button";
import { useView } from "../useView";

/** Beside the graph, or over its lower part on a phone. It takes the focus and gives it back. */
export function Panel({ title, children }: { title: ReactNode; children: ReactNode }) {
  const [, update] = useView();
  const panel = useRef<HTMLElement>(null);
  const opener = useRef<Element>(null);
  useEffect(() => {
    opener.current = document.activeElement;
    panel.current?.focus({ preventScroll: true });
  }, []);

  function close() {
    if (opener.current instanceof HTMLElement) opener.current.focus({ preventScroll: true });
    update({ selected: null }, { replace: true });
  }

  return (
    <aside
      ref={panel}
      tabIndex={-1}
      aria-label="Details"
      onKeyDown={({ key }) => key === "Escape" && close()}
      className="z-10 bg-surface outline-none max-md:fixed max-md:inset-x-0 max-md:bottom-0 max-md:h-[45dvh] max-md:border-t max-md:shadow-float md:relative md:w-80 md:border-l"
    >
      <div className="absolute inset-0 space-y-4 overflow-y-auto p-4">
        <div className="flex items-start justify-between gap-2">
          <h2 className="min-w-0 pt-0.5 text-base font-semibold wrap-anywhere">{title}</h2>
          <IconButton icon={X} label="Close details" onClick={close} />
        </div>
        {children}
      </div>
    </aside>
  );
}

export function Facts({ children }: { children: ReactNode }) {
  return <dl className="grid grid-cols-[5.5rem_minmax(0,1fr)] gap-y-1.5">{children}</dl>;
}

export function Fact({ name, children }: { name: string; children: ReactNode }) {
  return (
    <>
      <dt className="text-muted">{name}</dt>
      <dd className="wrap-anywhere">{children}</dd>
    </>
  );
}

export function Part({ title, children }: { title: string; children: ReactNode }) {
  return (
    <section className="space-y-2 border-t pt-3">
      <h3 className="text-xs font-medium text-muted">{title}</h3>
      {children}
    </section>
  );
}
