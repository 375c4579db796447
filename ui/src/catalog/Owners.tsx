import { User, Users } from "lucide-react";
import { Link } from "@/components/Link";
import type { OwnerRefFragment } from "@/generated/graphql";
import { searchPath } from "@/lib/paths";

/** An owner as filters and edits spell it: `user:NAME` or `group:NAME`. */
export const ownerKey = (owner: OwnerRefFragment) => `${owner.kind.toLowerCase()}:${owner.name}`;

export const ownerName = (key: string) => key.replace(/^(user|group):/, "");

export function Owners({ owners }: { owners: readonly OwnerRefFragment[] }) {
  if (owners.length === 0) return <span className="whitespace-nowrap text-faint">No owner</span>;
  return (
    <span className="inline-flex max-w-full flex-wrap gap-x-3 gap-y-1 align-bottom">
      {owners.map((owner) => {
        const Icon = owner.kind === "USER" ? User : Users;
        return (
          <Link
            key={ownerKey(owner)}
            to={searchPath({ owner: ownerKey(owner) })}
            className="inline-flex min-w-0 items-center gap-1.5 hover:text-accent"
          >
            <Icon className="size-3.5 text-faint" />
            <bdi className="truncate" title={owner.name}>
              {owner.name}
            </bdi>
          </Link>
        );
      })}
    </span>
  );
}
