export const GovernanceRoutes = () => null;
