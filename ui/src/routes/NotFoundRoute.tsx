import { MapPinOff } from "lucide-react";
import { ButtonLink } from "@/components/Button";
import { DocumentTitle } from "@/components/Page";
import { Empty } from "@/components/States";

export function NotFoundRoute() {
  return (
    <Empty
      icon={MapPinOff}
      title="There is no such page"
      className="my-auto"
      action={<ButtonLink to="/">Go home</ButtonLink>}
    >
      <DocumentTitle>Not found</DocumentTitle>
      The address may be mistyped, or cut short.
    </Empty>
  );
}
