import type { Language } from "@/components/code/setup";
import type { Compatibility, SchemaType } from "@/generated/graphql";
import { withParams } from "@/lib/paths";

export const DEFAULT_REGISTRY = "default";

export const schemaTypes: Record<SchemaType, { label: string; language: Language }> = {
  AVRO: { label: "Avro", language: "json" },
  PROTOBUF: { label: "Protobuf", language: "protobuf" },
  JSON: { label: "JSON Schema", language: "json" },
  TABLE: { label: "Table", language: "json" },
};

/** What each level asks of a new version. */
export const compatibilityRules: Record<Compatibility, string> = {
  BACKWARD: "A new version must read data written with the latest.",
  BACKWARD_TRANSITIVE: "A new version must read data written with every earlier one.",
  FORWARD: "The latest version must read data written with a new one.",
  FORWARD_TRANSITIVE: "Every earlier version must read data written with a new one.",
  FULL: "A new version and the latest must each read the other's data.",
  FULL_TRANSITIVE: "A new version and every earlier one must each read the other's data.",
  NONE: "New versions are not checked.",
};

const subjectParams = (subject: string, registry: string) => ({
  subject,
  registry: registry === DEFAULT_REGISTRY ? null : registry,
});

export const reviewPath = (subject: string, registry: string) =>
  withParams("/review", subjectParams(subject, registry));

export const versionPath = (subject: string, registry: string, version?: number) =>
  withParams("/schemas/find", {
    ...subjectParams(subject, registry),
    version: version?.toString(),
  });
