import { Suspense } from "react";
import { Outlet } from "react-router";
import { Loading } from "@/components/States";

export function Shell() {
  return (
    <main className="flex h-dvh flex-col overflow-y-auto bg-surface md:ml-52">
      <Suspense fallback={<Loading />}>
        <Outlet />
      </Suspense>
    </main>
  );
}
