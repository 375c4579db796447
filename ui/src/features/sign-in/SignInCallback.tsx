import { useQuery } from "@tanstack/react-query";
import { Navigate } from "react-router";
import { ButtonLink } from "@/components/Button";
import { Notice } from "@/components/Notice";
import { Loading } from "@/components/States";
import { finishOidc } from "./session";
import { SignInFrame } from "./SignInFrame";

export function SignInCallback() {
  // A code can be used once; as a static query, the trade is not repeated on a second render.
  const { data: next, error } = useQuery({
    queryKey: ["sign-in", "callback"],
    queryFn: finishOidc,
    staleTime: "static",
    refetchOnWindowFocus: false,
    meta: { public: true },
  });
  if (next) return <Navigate replace to={next} />;
  return (
    <SignInFrame>
      {error ? (
        <>
          <Notice tone="bad" role="alert" title="Signing in failed">
            {error.message}
          </Notice>
          <ButtonLink to="/sign-in" className="h-9 w-full">
            Try again
          </ButtonLink>
        </>
      ) : (
        <Loading className="p-0" />
      )}
    </SignInFrame>
  );
}
