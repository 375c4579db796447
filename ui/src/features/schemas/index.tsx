export const SchemaTab = ({ assetId }: { assetId: string }) => <p>{assetId}</p>;
export const SchemasRoutes = () => null;
