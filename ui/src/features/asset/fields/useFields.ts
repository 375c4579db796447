import { useRead } from "@/api/hooks";
import { AssetFieldsDocument } from "@/generated/graphql";
import { useAsOf } from "@/lib/address";

export const useFields = (id: string, enabled = true) =>
  useRead(AssetFieldsDocument, { id, asOf: useAsOf() }, { enabled });
