import { useCaller, useRoleRefusal } from "@/api/caller";
import type { OwnershipFragment } from "@/generated/graphql";
import { isAmong, ownerKey, ownerKeysOf } from "../Owners";
import { DEFAULT_REGISTRY } from "./vocabulary";

/** Why the caller may not write to a subject, or undefined if they may. The server has the last word. */
export function useSubjectRefusal(registry: string, asset: OwnershipFragment | null | undefined) {
  const caller = useCaller();
  const roleRefusal = useRoleRefusal("PRODUCER");
  if (registry !== DEFAULT_REGISTRY) return "A federated registry can only be read from here.";
  if (roleRefusal || !caller) return roleRefusal;

  // An owner whom only a source reports neither gains a right here, nor shuts anyone out.
  const owners = asset?.owners.filter((owner) => !isAmong(owner, asset.unconfirmedOwners)) ?? [];
  const isOwner = owners.some((owner) => ownerKeysOf(caller).includes(ownerKey(owner)));
  if (owners.length === 0 || caller.roles.includes("ADMIN") || isOwner) return undefined;
  return `This is for the subject's owners: ${owners.map((owner) => owner.name).join(", ")}.`;
}
