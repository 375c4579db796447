import { MapPinOff } from "lucide-react";
import { ButtonLink } from "@/components/Button";
import { DocumentTitle } from "@/components/Page";
import { Empty } from "@/components/States";
import { useAsOf } from "@/lib/address";

export function MissingAsset() {
  const inPast = useAsOf() !== null;
  return (
    <Empty
      icon={MapPinOff}
      title={inPast ? "The catalog had no such asset then" : "There is no such asset"}
      className="my-auto"
      action={<ButtonLink to="/search">Browse the catalog</ButtonLink>}
    >
      <DocumentTitle>Not found</DocumentTitle>
      {inPast
        ? "Pick a later time, or go back to now."
        : "Removed and renamed assets keep their addresses, so this one may be from another catalog."}
    </Empty>
  );
}
