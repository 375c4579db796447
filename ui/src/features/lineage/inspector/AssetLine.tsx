import { KindIcon } from "@/catalog/Kind";
import { Health, isTroubled } from "../status";
import type { Asset } from "../useGraph";

/** An asset as one item of a `PickList`. */
export function AssetLine({ asset }: { asset: Asset }) {
  return (
    <>
      <KindIcon kind={asset.kind} className="size-3.5" />
      <span className="flex-1 truncate">
        <bdi>{asset.name}</bdi>
      </span>
      {isTroubled(asset) && <Health asset={asset} />}
    </>
  );
}
