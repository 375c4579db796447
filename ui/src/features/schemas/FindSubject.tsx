import { Braces } from "lucide-react";
import { Navigate } from "react-router";
import { useRead } from "@/api/hooks";
import { ButtonLink } from "@/components/Button";
import { Await, Empty, Loading } from "@/components/States";
import { SubjectAssetDocument } from "@/generated/graphql";
import { useAddress, useKeepAsOf } from "@/lib/address";
import { assetPath } from "@/lib/paths";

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
        if (!subject.asset) return <Loading />;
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
