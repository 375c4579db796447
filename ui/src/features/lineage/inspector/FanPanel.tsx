import { Button } from "@/components/Button";
import { formatCount } from "@/lib/format";
import type { Fan } from "../graph/foldFans";
import { assetsOf, type Graph } from "../graph/model";
import { isTroubled } from "../status";
import type { Asset } from "../useGraph";
import { useView } from "../useView";
import { AssetLine } from "./AssetLine";
import { Panel } from "./Panel";
import { PickList } from "./PickList";

export function FanPanel({ fan, graph }: { fan: Fan; graph: Graph<Asset> }) {
  const [{ revealed }, update] = useView();
  const reveal = (id: string) => update({ reveal: [...revealed, id] });
  const members = assetsOf(graph, fan.members).sort((a, b) => +isTroubled(b) - +isTroubled(a));
  return (
    <Panel title={`${formatCount(members.length)} more ${fan.heading}`}>
      <div className="flex items-center justify-between gap-2 text-muted">
        Pick those to draw.
        <Button size="sm" onClick={() => reveal(fan.id)}>
          Show all
        </Button>
      </div>
      <PickList
        noun="assets"
        onPick={reveal}
        items={members.map((asset) => ({
          key: asset.id,
          text: [asset.name, ...asset.owners.map((owner) => owner.name)].join(" "),
          content: <AssetLine asset={asset} />,
        }))}
      />
    </Panel>
  );
}
