import { lazy } from "react";
import { Route, Routes } from "react-router";
import { Shell } from "./Shell";

const AssetRoute = lazy(() => import("@/routes/AssetRoute"));
const SchemasRoutes = lazy(async () => ({
  default: (await import("@/features/schemas")).SchemasRoutes,
}));
const ReviewPage = lazy(async () => ({ default: (await import("@/features/review")).ReviewPage }));
const GovernanceRoutes = lazy(async () => ({
  default: (await import("@/features/governance")).GovernanceRoutes,
}));

export function AppRoutes() {
  return (
    <Routes>
      <Route element={<Shell />}>
        <Route path="assets/:id/:tab?" element={<AssetRoute />} />
        <Route path="schemas/*" element={<SchemasRoutes />} />
        <Route path="review" element={<ReviewPage />} />
        <Route path="governance/*" element={<GovernanceRoutes />} />
      </Route>
    </Routes>
  );
}
