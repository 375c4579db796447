import { Braces, GitPullRequestArrow, House, Library, ShieldCheck } from "lucide-react";

export const pages = [
  { path: "/", label: "Home", icon: House },
  { path: "/search", label: "Browse", icon: Library },
  { path: "/schemas", label: "Schemas", icon: Braces },
  { path: "/review", label: "Review a change", icon: GitPullRequestArrow },
  { path: "/governance", label: "Governance", icon: ShieldCheck },
];
