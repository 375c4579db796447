import { Command } from "cmdk";
import { ArrowRight, BookOpen, Search, type LucideIcon } from "lucide-react";
import { useState } from "react";
import { useNavigate } from "react-router";
import { useRead } from "@/api/hooks";
import { SearchQuicklyDocument } from "@/generated/graphql";
import { useAsOf, useKeepAsOf } from "@/lib/address";
import { cn } from "@/lib/cn";
import { plural } from "@/lib/format";
import { searchPath, termPath } from "@/lib/paths";
import { hitPath } from "./hitPath";
import { QuickHit } from "./QuickHit";

export interface PageShortcut {
  path: string;
  label: string;
  icon: LucideIcon;
}

interface Props {
  /** Set in a page, with the hits dropping over it; otherwise it fills a dialog. */
  inline?: boolean;
  pages?: PageShortcut[];
  onLeave?: () => void;
}

const ITEM =
  "flex min-h-9 cursor-pointer items-center gap-2.5 rounded-md px-2.5 py-1.5 data-[selected=true]:bg-hover";

/** Hits while typing, picked with the arrows and Enter. */
export function QuickSearch({ inline, pages = [], onLeave }: Props) {
  const [text, setText] = useState("");
  const [picked, setPicked] = useState("");
  const query = text.trim();
  const filter = { includeRemoved: useAsOf() !== null };
  const read = useRead(
    SearchQuicklyDocument,
    { query, filter },
    { enabled: query !== "", keepPrevious: true },
  );
  const found = query ? read.data?.search : undefined;

  const hits = found?.nodes ?? [];
  const shortcuts = [
    ...(found?.terms ?? [])
      .slice(0, 3)
      .map(({ name }) => ({ path: termPath(name), label: name, icon: BookOpen })),
    ...pages.filter(({ label }) => label.toLowerCase().includes(query.toLowerCase())),
  ];
  if (query) {
    const label = found?.totalCount
      ? `See ${plural(found.totalCount, "result")}, with filters`
      : "Open in Browse";
    shortcuts.push({ path: searchPath({ q: query }), label, icon: ArrowRight });
  }
  // Until the user moves, the best hit is the chosen one, whenever it arrives.
  const paths = [...hits.map(hitPath), ...shortcuts.map(({ path }) => path)];
  const chosen = paths.includes(picked) ? picked : paths[0];

  const navigate = useNavigate();
  const keepAsOf = useKeepAsOf();
  function go(path: string) {
    void navigate(keepAsOf(path));
    onLeave?.();
  }

  return (
    <Command
      label="Search the catalog"
      shouldFilter={false}
      vimBindings={false}
      loop
      // The list starts afresh with each answer; its own choice would outlive the hits it was made among.
      value={chosen ?? ""}
      onValueChange={(path) => !read.outdated && (found || !query) && setPicked(path)}
      onKeyDown={(event) => {
        if (event.key === "Escape" && inline) setText("");
        // The hits on show answer earlier words, so Enter must not open one of them.
        if (event.key === "Enter" && query && read.outdated) {
          event.preventDefault();
          go(searchPath({ q: query }));
        }
      }}
      className="group relative outline-none"
    >
      <div
        className={cn(
          "flex h-12 items-center gap-3 px-4",
          inline
            ? "rounded-xl border border-line-strong shadow-xs focus-within:border-accent focus-within:ring-3 focus-within:ring-accent/15"
            : "border-b",
        )}
      >
        <Search className="text-faint" />
        <Command.Input
          autoFocus
          value={text}
          onValueChange={(next) => {
            setText(next);
            setPicked("");
          }}
          placeholder="Tables, topics, columns, dashboards…"
          className="h-full min-w-0 flex-1 text-base outline-none"
        />
      </div>
      <Command.List
        label="Results"
        className={cn(
          "p-1.5",
          inline && "absolute inset-x-0 floating mt-2 hidden rounded-xl",
          inline && query && "group-focus-within:block",
        )}
      >
        {query && (read.error || found?.totalCount === 0) && (
          <Command.Item disabled value="nothing" className="px-2.5 py-3 text-muted">
            {read.error?.message ?? `No asset matches “${query}”.`}
          </Command.Item>
        )}
        {hits.map((hit) => (
          <Command.Item
            key={hit.asset.id}
            value={hitPath(hit)}
            onSelect={() => go(hitPath(hit))}
            className={ITEM}
          >
            <QuickHit hit={hit} />
          </Command.Item>
        ))}
        {shortcuts.map(({ path, label, icon: Icon }) => (
          <Command.Item key={path} value={path} onSelect={() => go(path)} className={ITEM}>
            <Icon className="text-faint" />
            <bdi className="truncate">{label}</bdi>
          </Command.Item>
        ))}
      </Command.List>
    </Command>
  );
}
