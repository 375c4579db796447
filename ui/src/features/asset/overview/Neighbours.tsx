import { AssetLink } from "@/catalog/AssetLink";
import { Link } from "@/components/Link";
import { Card, Section } from "@/components/Page";
import type { AssetWalkFragment } from "@/generated/graphql";
import { assetPath } from "@/lib/paths";
import { nearest, type Direction } from "./nearest";

const SHOWN = 5;

interface Props {
  id: string;
  direction: Direction;
  walk: AssetWalkFragment | null;
}

export function Neighbours({ id, direction, walk }: Props) {
  if (!walk) return null;
  const neighbours = nearest(id, direction, walk);
  const title = direction === "upstream" ? "Inputs" : "Outputs";
  return (
    <Section
      title={
        <>
          {title}{" "}
          <span className="font-normal text-faint">
            {neighbours.length}
            {walk.truncated && "+"}
          </span>
        </>
      }
      actions={
        neighbours.length > SHOWN && (
          <Link to={assetPath(id, "lineage")} className="text-muted hover:text-accent">
            See all in lineage
          </Link>
        )
      }
    >
      <Card>
        {neighbours.length === 0 ? (
          <p className="px-3 py-2 text-faint">None known</p>
        ) : (
          <ul aria-label={title} className="divide-y">
            {neighbours.slice(0, SHOWN).map(({ asset, via }) => (
              <li key={asset.id} className="px-3 py-2">
                <AssetLink asset={asset} />
                {via && (
                  <p className="truncate pl-5 text-xs text-faint">
                    via{" "}
                    <Link to={assetPath(via.id)} className="hover:text-accent">
                      <bdi>{via.name}</bdi>
                    </Link>
                  </p>
                )}
              </li>
            ))}
          </ul>
        )}
      </Card>
    </Section>
  );
}
