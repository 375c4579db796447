import { SearchX } from "lucide-react";
import { Empty } from "@/components/States";
import { useAddress } from "@/lib/address";
import { cn } from "@/lib/cn";
import { plural } from "@/lib/format";
import { noFilters } from "./filter";

export function NoHits({ query, hiddenCount }: { query: string; hiddenCount: number }) {
  return (
    <Empty icon={SearchX} title={query ? `Nothing matches “${query}”` : "No assets to show"}>
      {hiddenCount > 0 ? (
        <HiddenHits count={hiddenCount} />
      ) : (
        "Nothing is hidden by a filter or by removal, either."
      )}
    </Empty>
  );
}

export function HiddenHits({ count, className }: { count: number; className?: string }) {
  const [, update] = useAddress();
  if (count === 0) return null;
  return (
    <p className={cn("text-muted", className)}>
      {plural(count, "match is", "matches are")} hidden by a filter or by removal.{" "}
      <button type="button" className="link" onClick={() => update({ ...noFilters, removed: "1" })}>
        Show everything
      </button>
    </p>
  );
}
