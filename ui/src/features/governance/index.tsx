import { Navigate, Route, Routes } from "react-router";
import { PageBody, PageHeader } from "@/components/Page";
import { Tab, Tabs } from "@/components/Tabs";
import { AuditPage } from "./audit/AuditPage";
import { CoveragePage } from "./coverage/CoveragePage";
import { GlossaryPage } from "./glossary/GlossaryPage";
import { HandOver } from "./HandOver";
import { KeysPage } from "./keys/KeysPage";
import { LineageCoveragePage } from "./lineage/LineageCoveragePage";
import { LocksPage } from "./locks/LocksPage";
import { PolicyPage } from "./policy/PolicyPage";
import { SheetsPage } from "./sheets/SheetsPage";
import { SlaPage } from "./sla/SlaPage";
import { SuggestionsPage } from "./suggestions/SuggestionsPage";
import { TokensPage } from "./tokens/TokensPage";

const PAGES = [
  { path: "", label: "Coverage", Page: CoveragePage },
  { path: "/lineage", label: "Lineage", Page: LineageCoveragePage },
  { path: "/sla", label: "SLA breaches", Page: SlaPage },
  { path: "/policy", label: "Policy", Page: PolicyPage },
  { path: "/suggestions", label: "Suggestions", Page: SuggestionsPage },
  { path: "/glossary", label: "Glossary", Page: GlossaryPage },
  { path: "/keys", label: "Custom keys", Page: KeysPage },
  { path: "/audit", label: "Audit log", Page: AuditPage },
  { path: "/import", label: "Import and export", Page: SheetsPage },
  { path: "/locks", label: "Locks", Page: LocksPage },
  { path: "/tokens", label: "API tokens", Page: TokensPage },
];

export function GovernanceRoutes() {
  return (
    <>
      <PageHeader
        title="Governance"
        actions={<HandOver />}
        tabs={
          <Tabs label="Governance">
            {PAGES.map(({ path, label }) => (
              <Tab key={path} to={`/governance${path}`} end>
                {label}
              </Tab>
            ))}
          </Tabs>
        }
      />
      <PageBody className="space-y-4">
        <Routes>
          {PAGES.map(({ path, Page }) => (
            <Route key={path} path={path} element={<Page />} />
          ))}
          <Route path="*" element={<Navigate to="/governance" replace />} />
        </Routes>
      </PageBody>
    </>
  );
}
