import { Navigate, Route, Routes } from "react-router";
import { FindSubject } from "./FindSubject";
import { SubjectsPage } from "./SubjectsPage";

export { SchemaTab } from "./SchemaTab";

export function SchemasRoutes() {
  return (
    <Routes>
      <Route index element={<SubjectsPage />} />
      <Route path="find" element={<FindSubject />} />
      <Route path="*" element={<Navigate to="/schemas" replace />} />
    </Routes>
  );
}
