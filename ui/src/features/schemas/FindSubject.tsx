import { Braces } from "lucide-react";
import { useEffect, useState } from "react";
import { Navigate } from "react-router";
import { useRead } from "@/api/hooks";
import { ButtonLink } from "@/components/Button";
import { Await, Empty, Loading } from "@/components/States";
import { SubjectAssetDocument } from "@/generated/graphql";
import { useAddress, useKeepAsOf } from "@/lib/address";
import { assetPath } from "@/lib/paths";

const PATIENCE_MS = 5000;

/** Leads from a subject's name to its page. A new subject becomes an asset a moment after its first version. */
export function FindSubject() {
  const [params] = useAddress();
  const keepAsOf = useKeepAsOf();
  const name = params.get("subject") ?? "";
  const read = useRead(
    SubjectAssetDocument,
    { name, registry: params.get("registry") },
    { refetchInterval: 1000 },
  );
  return (
    <Await read={read}>
      {({ subject }) => {
        if (!subject) {
          return (
            <Empty
              icon={Braces}
              title="There is no such subject"
              action={<ButtonLink to="/schemas">See all subjects</ButtonLink>}
            >
              No version has been registered under <bdi>{name}</bdi>.
            </Empty>
          );
        }
        if (!subject.asset) return <NoAssetYet key={name} name={name} />;
        return (
          <Navigate
            replace
            to={keepAsOf(assetPath(subject.asset.id, "schema", { version: params.get("version") }))}
          />
        );
      }}
    </Await>
  );
}

/** Looks like loading for as long as an asset may be expected to take. */
function NoAssetYet({ name }: { name: string }) {
  const [overdue, setOverdue] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setOverdue(true), PATIENCE_MS);
    return () => clearTimeout(timer);
  }, []);
  if (!overdue) return <Loading />;
  return (
    <Empty
      icon={Braces}
      title="This subject has no page yet"
      action={<ButtonLink to="/schemas">See all subjects</ButtonLink>}
    >
      <bdi>{name}</bdi> is in the registry, but the catalog has no asset for it. Its page will open
      here if one appears.
    </Empty>
  );
}
