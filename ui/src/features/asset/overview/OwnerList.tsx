import { isAmong, ownerKey, Owners } from "@/catalog/Owners";
import { ConfirmButton } from "@/components/ConfirmButton";
import {
  EditAssetDocument,
  type AssetPageFragment,
  type OwnerRefFragment,
} from "@/generated/graphql";

/** An asset's owners, with the way to confirm each one whom only a source reports. */
export function OwnerList({ asset }: { asset: AssetPageFragment }) {
  const { owners, unconfirmedOwners, canGovern } = asset;
  if (unconfirmedOwners.length === 0) return <Owners owners={owners} />;
  return (
    <ul aria-label="Owners" className="space-y-1">
      {owners.map((owner) => (
        <li key={ownerKey(owner)} className="flex flex-wrap items-center gap-x-2 gap-y-1">
          <Owners owners={[owner]} unconfirmed={unconfirmedOwners} />
          {canGovern && isAmong(owner, unconfirmedOwners) && (
            <ConfirmOwner asset={asset} owner={owner} />
          )}
        </li>
      ))}
    </ul>
  );
}

function ConfirmOwner({ asset, owner }: { asset: AssetPageFragment; owner: OwnerRefFragment }) {
  const input = {
    id: asset.id,
    addOwners: [ownerKey(owner)],
    reason: `Confirmed ${owner.name} as an owner.`,
    expectedRevision: asset.editRevision,
  };
  return (
    <ConfirmButton
      action="Confirm"
      question={`Confirm ${owner.name} as an owner?`}
      done="Confirmed"
      operation={EditAssetDocument}
      variables={{ input }}
    >
      Only a source reports <bdi>{owner.name}</bdi>, who may therefore edit only descriptions, tags
      and terms. A confirmed owner may also change this asset's sensitivity, retention and owners,
      and stays an owner whatever the source says later.
    </ConfirmButton>
  );
}
