import { BookOpen } from "lucide-react";
import type { ReactNode } from "react";
import { useRoleRefusal } from "@/api/caller";
import { SensitivityBadge } from "@/catalog/SensitivityBadge";
import { Badge } from "@/components/Badge";
import { Link } from "@/components/Link";
import type { AssetSensitivityFragment, Sensitivity } from "@/generated/graphql";
import { searchPath, termPath } from "@/lib/paths";
import { SensitivityTrail } from "../SensitivityTrail";
import * as properties from "./properties";
import { NotSet, PropertyRow } from "./PropertyRow";
import type { Target } from "./target";

interface Props {
  target: Target;
  labels: {
    tags: string[];
    terms: { name: string }[];
    sensitivity: Sensitivity | null;
    effectiveSensitivity: AssetSensitivityFragment | null;
    sensitivityStop: string | null;
  };
  /** Says more about the level: where it was declared, or what it should be. */
  sensitivityNote?: ReactNode;
}

/** The rows that assets and fields share: sensitivity, tags and terms. */
export function LabelRows({ target, labels, sensitivityNote }: Props) {
  const { tags, terms, sensitivity, effectiveSensitivity: effective, sensitivityStop } = labels;
  const stewardRefusal = useRoleRefusal("STEWARD");
  return (
    <>
      <PropertyRow target={target} property={properties.sensitivity}>
        <span className="flex flex-wrap gap-1">
          {sensitivity && <SensitivityBadge level={sensitivity} />}
          {effective && effective.level !== sensitivity && <SensitivityBadge {...effective} />}
          {!sensitivity && !effective && <NotSet />}
        </span>
        {effective && <SensitivityTrail sensitivity={effective} />}
        {sensitivityNote}
      </PropertyRow>
      {(sensitivityStop ?? effective?.inherited) && (
        <PropertyRow target={target} property={properties.sensitivityStop} refusal={stewardRefusal}>
          {sensitivityStop}
        </PropertyRow>
      )}
      <PropertyRow target={target} property={properties.tags}>
        {tags.length > 0 && (
          <span className="flex flex-wrap gap-1">
            {tags.map((tag) => (
              <Link
                key={tag}
                to={searchPath(target.field ? { fieldTag: tag } : { tag })}
                className="flex max-w-full"
              >
                <Badge>{tag}</Badge>
              </Link>
            ))}
          </span>
        )}
      </PropertyRow>
      <PropertyRow target={target} property={properties.terms}>
        {terms.length > 0 && (
          <span className="flex flex-wrap gap-1">
            {terms.map(({ name }) => (
              <Link key={name} to={termPath(name)} className="flex max-w-full">
                <Badge tone="accent" icon={BookOpen}>
                  {name}
                </Badge>
              </Link>
            ))}
          </span>
        )}
      </PropertyRow>
    </>
  );
}
