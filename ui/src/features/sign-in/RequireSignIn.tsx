import type { ReactNode } from "react";
import { Navigate, useLocation } from "react-router";
import { token } from "@/api/token";
import { Await } from "@/components/States";
import { signInPath } from "./returnPath";
import { useSignInSettings } from "@/api/signInSettings";

export function RequireSignIn({ children }: { children: ReactNode }) {
  const settings = useSignInSettings();
  const signedIn = token.useValue() !== null;
  const location = useLocation();
  return (
    <Await read={settings}>
      {({ required }) =>
        required && !signedIn ? <Navigate replace to={signInPath(location)} /> : children
      }
    </Await>
  );
}
