import { useCaller, useRoleRefusal } from "@/api/caller";
import type { OwnerRefFragment } from "@/generated/graphql";
import { DEFAULT_REGISTRY } from "./vocabulary";

/** Why the caller may not write to a subject, or undefined if they may. The server has the last word. */
export function useSubjectRefusal(registry: string, owners: readonly OwnerRefFragment[]) {
  const caller = useCaller();
  const roleRefusal = useRoleRefusal("PRODUCER");
  if (registry !== DEFAULT_REGISTRY) return "A federated registry can only be read from here.";
  if (roleRefusal || !caller) return roleRefusal;

  const isCaller = ({ kind, name }: OwnerRefFragment) =>
    (kind === "USER" ? [caller.name] : caller.groups).some(
      (own) => own.toLowerCase() === name.toLowerCase(),
    );
  if (owners.length === 0 || caller.roles.includes("ADMIN") || owners.some(isCaller))
    return undefined;
  return `This is for the subject's owners: ${owners.map((owner) => owner.name).join(", ")}.`;
}
