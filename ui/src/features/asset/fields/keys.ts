import type { AssetFieldsQuery } from "@/generated/graphql";

export type Keys = Omit<NonNullable<AssetFieldsQuery["asset"]>, "fields">;

/** The parts that a field has in its table's keys. */
export function keysOf(path: string, { primaryKey, partitionKey, foreignKeys }: Keys) {
  return {
    primary: primaryKey.includes(path),
    partition: partitionKey.includes(path),
    foreign: foreignKeys
      .filter(({ fields }) => fields.includes(path))
      .map(({ fields, referencedFields, references }) => ({
        asset: references,
        field: referencedFields[fields.indexOf(path)],
      })),
  };
}
