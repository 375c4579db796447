import type { ReactNode } from "react";
import { Logo } from "@/components/Logo";
import { Card, DocumentTitle } from "@/components/Page";

export function SignInFrame({ children }: { children: ReactNode }) {
  return (
    <main className="flex min-h-dvh flex-col items-center gap-6 px-4 pt-[18dvh]">
      <DocumentTitle>Sign in</DocumentTitle>
      <Logo />
      <Card className="w-full max-w-sm space-y-5 rounded-xl p-6">
        <h1 className="text-lg font-semibold tracking-tight">Sign in</h1>
        {children}
      </Card>
    </main>
  );
}
