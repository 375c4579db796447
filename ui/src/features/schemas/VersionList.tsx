import { Badge } from "@/components/Badge";
import { Time } from "@/components/Time";
import type { SubjectVersionFragment } from "@/generated/graphql";

interface Props {
  versions: SubjectVersionFragment[];
  current: number;
  latest: number;
  onPick: (number: number) => void;
}

export function VersionList({ versions, current, latest, onPick }: Props) {
  return (
    <ol
      aria-label="Versions"
      className="divide-y overflow-y-auto rounded-lg border max-lg:max-h-60"
    >
      {versions.map(({ number, author, createdAt, changeDescription, compatibleWithPrevious }) => (
        <li key={number}>
          <button
            type="button"
            aria-current={number === current || undefined}
            onClick={() => onPick(number)}
            className="flex w-full flex-col gap-0.5 px-3 py-2.5 text-left -outline-offset-2 hover:bg-subtle aria-[current]:bg-subtle aria-[current]:shadow-[inset_2px_0_var(--accent)]"
          >
            <span className="flex flex-wrap items-center gap-x-2 font-semibold">
              Version {number}
              {number === latest && <Badge>Latest</Badge>}
              {compatibleWithPrevious === false && <Badge tone="bad">Incompatible</Badge>}
            </span>
            {changeDescription && <bdi className="wrap-anywhere">{changeDescription}</bdi>}
            <span className="text-xs wrap-anywhere text-faint">
              <bdi>{author}</bdi>
              {author && createdAt && " · "}
              {createdAt && <Time value={createdAt} />}
            </span>
          </button>
        </li>
      ))}
    </ol>
  );
}
