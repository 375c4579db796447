import { useMemo } from "react";
import { CodeDiff } from "@/components/code/CodeDiff";
import type { SchemaType } from "@/generated/graphql";
import { layOutJson } from "@/lib/layOutJson";
import { schemaTypes } from "./vocabulary";

interface Props {
  type: SchemaType;
  before: { label: string; text: string };
  after: { label: string; text: string };
}

/** JSON is laid out alike on both sides, so that spacing shows as no change. */
export function SchemaDiff({ type, before, after }: Props) {
  const beforeText = useMemo(() => layOutJson(before.text), [before.text]);
  const afterText = useMemo(() => layOutJson(after.text), [after.text]);
  return (
    <CodeDiff
      language={schemaTypes[type].language}
      before={{ ...before, text: beforeText }}
      after={{ ...after, text: afterText }}
    />
  );
}
