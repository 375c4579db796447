import { useEffect, useRef, type ReactNode } from "react";
import { NavLink, useLocation } from "react-router";
import { useKeepAsOf } from "@/lib/address";
import { formatCount } from "@/lib/format";

/** Tabs are links, so that each has an address. */
export function Tabs({ label, children }: { label: string; children: ReactNode }) {
  const nav = useRef<HTMLElement>(null);
  const { pathname } = useLocation();
  // On a phone the tabs scroll sideways, and the open one may be out of sight.
  useEffect(() => {
    nav.current
      ?.querySelector("[aria-current]")
      ?.scrollIntoView({ block: "nearest", inline: "center" });
  }, [pathname]);

  return (
    <nav
      ref={nav}
      aria-label={label}
      className="-mb-px flex [scrollbar-width:none] gap-x-3 overflow-x-auto sm:gap-x-5"
    >
      {children}
    </nav>
  );
}

interface TabProps {
  to: string;
  end?: boolean;
  count?: number;
  children: ReactNode;
}

export function Tab({ to, end, count, children }: TabProps) {
  return (
    <NavLink
      to={useKeepAsOf()(to)}
      end={end}
      className="flex h-10 shrink-0 items-center gap-1.5 border-b-2 border-transparent font-medium text-muted -outline-offset-2 hover:text-ink aria-[current=page]:border-accent aria-[current=page]:text-ink"
    >
      {children}
      {count !== undefined && (
        <span className="rounded-full bg-hover px-1.5 text-xs text-muted tabular-nums max-sm:hidden">
          {formatCount(count)}
        </span>
      )}
    </NavLink>
  );
}
