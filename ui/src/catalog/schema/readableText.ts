import type { SchemaTextFragment } from "@/generated/graphql";
import { layOutJson } from "@/lib/layOutJson";

/** The author's own layout, unless a client library sent it all on one line. */
export const readableText = ({ submittedText }: SchemaTextFragment) =>
  submittedText.trim().includes("\n") ? submittedText : layOutJson(submittedText);
