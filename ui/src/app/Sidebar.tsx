import { Moon, Search, SquareTerminal, Sun } from "lucide-react";
import { NavLink } from "react-router";
import { Button } from "@/components/Button";
import { Kbd } from "@/components/Kbd";
import { Link } from "@/components/Link";
import { Logo } from "@/components/Logo";
import { Account } from "@/features/sign-in/Account";
import { TimeControl } from "@/features/time-travel/TimeControl";
import { useKeepAsOf } from "@/lib/address";
import { chooseTheme, useTheme } from "@/lib/theme";
import { pages } from "./navigation";

export function Sidebar({ onSearch }: { onSearch: () => void }) {
  const keepAsOf = useKeepAsOf();
  const otherTheme = useTheme() === "dark" ? "light" : "dark";
  return (
    <div className="flex h-full flex-col gap-3 overflow-y-auto p-3">
      <div className="flex h-9 shrink-0 items-center justify-between pl-1.5">
        <Link to="/">
          <Logo />
        </Link>
        <Button
          variant="ghost"
          size="sm"
          className="w-7 px-0"
          icon={otherTheme === "dark" ? Moon : Sun}
          aria-label={`Use the ${otherTheme} theme`}
          onClick={() => chooseTheme(otherTheme)}
        />
      </div>
      <button
        type="button"
        onClick={onSearch}
        aria-keyshortcuts="/ Control+K"
        className="sidebar-item border bg-surface pr-1.5 font-normal"
      >
        <Search />
        <span className="flex-1">Search</span>
        <Kbd>/</Kbd>
      </button>
      <nav aria-label="Main" className="flex-1 space-y-0.5">
        {pages.map(({ path, label, icon: Icon }) => (
          <NavLink
            key={path}
            to={keepAsOf(path)}
            className="sidebar-item aria-[current=page]:bg-line aria-[current=page]:text-ink"
          >
            <Icon />
            {label}
          </NavLink>
        ))}
      </nav>
      <div className="space-y-0.5">
        <TimeControl />
        <a href="/graphql" target="_blank" className="sidebar-item">
          <SquareTerminal />
          GraphQL explorer
        </a>
      </div>
      <Account />
    </div>
  );
}
