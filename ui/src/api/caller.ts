import { CallerDocument, type Role } from "@/generated/graphql";
import { useRead } from "./hooks";

export const useCaller = () => useRead(CallerDocument, {}).data?.caller;

/** Why the caller may not do what needs one of these roles, or undefined if they may. */
export function useRoleRefusal(...roles: Role[]) {
  const caller = useCaller();
  if (caller?.roles.some((role) => role === "ADMIN" || roles.includes(role))) return undefined;
  return `This needs the ${roles.join(" or ").toLowerCase()} role.`;
}
