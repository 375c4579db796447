import type { AttributeType } from "@/generated/graphql";

export const typeLabels: Record<AttributeType, string> = {
  STRING: "Text",
  INTEGER: "Whole number",
  NUMBER: "Number",
  BOOLEAN: "Yes or no",
  DATE: "Date",
  LIST: "List of texts",
};
