import { useRead } from "@/api/hooks";
import { AssetLink } from "@/catalog/AssetLink";
import { Time } from "@/components/Time";
import { AssetUpstreamSchemasDocument } from "@/generated/graphql";

const SHOWN = 3;

/** The schemas upstream that have changed since the asset last updated: suspects for its delay. */
export function UpstreamSchemaChanges({ id, since }: { id: string; since: string }) {
  const nodes = useRead(AssetUpstreamSchemasDocument, { id }).data?.asset?.upstream?.nodes ?? [];
  const changes = nodes.flatMap(({ asset }) => {
    // A subject would repeat what its topic says.
    if (asset.kind === "SCHEMA") return [];
    const { number = 1, createdAt: at } = asset.schema ?? {};
    return number > 1 && at && Date.parse(at) > Date.parse(since) ? [{ asset, number, at }] : [];
  });
  if (changes.length === 0) return null;
  return (
    <div className="mt-2">
      <p>Schemas upstream that changed since its last update, nearest first:</p>
      <ul
        aria-label="Schema changes upstream"
        className="mt-2 space-y-1 rounded-md bg-surface px-3 py-2 text-muted"
      >
        {changes.slice(0, SHOWN).map(({ asset, number, at }) => (
          <li key={asset.id} className="flex flex-wrap gap-x-4">
            <AssetLink asset={asset} tab="schema" />
            <span>
              Version {number}, <Time value={at} />
            </span>
          </li>
        ))}
        {changes.length > SHOWN && <li>And {changes.length - SHOWN} more</li>}
      </ul>
    </div>
  );
}
