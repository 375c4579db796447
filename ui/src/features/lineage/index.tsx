export const LineageTab = ({ assetId }: { assetId: string }) => <p>{assetId}</p>;
