import { Braces, GitPullRequestArrow, House, Library, Plug, ShieldCheck } from "lucide-react";

export const pages = [
  { path: "/", label: "Home", icon: House },
  { path: "/search", label: "Browse", icon: Library },
  { path: "/schemas", label: "Schemas", icon: Braces },
  { path: "/review", label: "Review a change", icon: GitPullRequestArrow },
  { path: "/sources", label: "Sources", icon: Plug },
  { path: "/governance", label: "Governance", icon: ShieldCheck },
];
