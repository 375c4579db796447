import type { ComponentProps } from "react";
import { Link as RouterLink } from "react-router";
import { useKeepAsOf } from "@/lib/address";

/** A link within the app, which keeps the time being viewed. */
export function Link({ to, ...props }: ComponentProps<typeof RouterLink> & { to: string }) {
  return <RouterLink to={useKeepAsOf()(to)} {...props} />;
}
