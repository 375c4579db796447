import { KeyRound } from "lucide-react";
import { Link } from "@/components/Link";
import { Card, Section } from "@/components/Page";
import type { AssetPageFragment } from "@/generated/graphql";
import { formatCount } from "@/lib/format";
import { assetPath, fieldPath } from "@/lib/paths";
import { plainText } from "@/lib/plainText";

const SHOWN = 6;

export function FieldsPreview({ asset: { id, fields, primaryKey } }: { asset: AssetPageFragment }) {
  if (fields.length === 0) return null;
  return (
    <Section
      title="Fields"
      actions={
        <Link to={assetPath(id, "fields")} className="text-muted hover:text-accent">
          {fields.length > SHOWN ? `See all ${formatCount(fields.length)}` : "See details"}
        </Link>
      }
    >
      <Card className="divide-y overflow-hidden">
        {fields.slice(0, SHOWN).map(({ path, type, description }) => (
          <Link
            key={path}
            to={fieldPath(id, path)}
            className="grid h-9 grid-cols-2 items-center gap-3 px-3 -outline-offset-2 hover:bg-subtle sm:grid-cols-[3fr_3fr_5fr]"
          >
            <span className="flex min-w-0 items-center gap-1.5 font-mono text-xs font-medium">
              <bdi className="truncate">{path}</bdi>
              {primaryKey.includes(path) && (
                <KeyRound role="img" aria-label="Primary key" className="size-3 text-warn" />
              )}
            </span>
            <span className="truncate font-mono text-xs text-faint">{type}</span>
            <span className="truncate text-muted max-sm:hidden">
              <bdi>{plainText(description ?? "")}</bdi>
            </span>
          </Link>
        ))}
      </Card>
    </Section>
  );
}
