import { useMutation } from "@tanstack/react-query";
import { KeyRound } from "lucide-react";
import { useState } from "react";
import { Navigate, useSearchParams } from "react-router";
import { token } from "@/api/token";
import { Button } from "@/components/Button";
import { Input, Labelled } from "@/components/Form";
import { Link } from "@/components/Link";
import { ErrorNotice } from "@/components/Notice";
import { Await } from "@/components/States";
import { returnPath } from "./returnPath";
import { beginOidc, signInWith } from "./session";
import { useSignInSettings, type Provider } from "@/api/signInSettings";
import { SignInFrame } from "./SignInFrame";

export function SignInPage() {
  const settings = useSignInSettings();
  const next = returnPath(useSearchParams()[0].get("next"));
  const signedIn = token.useValue() !== null;
  if (signedIn || settings.data?.authentication === false) return <Navigate replace to={next} />;

  return (
    <SignInFrame>
      <Await read={settings}>
        {({ oidc, required }) => (
          <>
            {oidc && <SingleSignOn provider={oidc} next={next} />}
            <TokenForm primary={!oidc} />
            {!required && (
              <p className="text-center">
                <Link to={next} className="link">
                  Go on without signing in
                </Link>
              </p>
            )}
          </>
        )}
      </Await>
    </SignInFrame>
  );
}

function SingleSignOn({ provider, next }: { provider: Provider; next: string }) {
  const begin = useMutation({ mutationFn: () => beginOidc(provider, next) });
  return (
    <>
      <Button
        variant="primary"
        icon={KeyRound}
        className="h-9 w-full"
        busy={begin.isPending}
        onClick={() => begin.mutate()}
      >
        Continue with single sign-on
      </Button>
      <ErrorNotice
        error={
          begin.error &&
          new Error(`Signing in at ${provider.issuer} could not begin: ${begin.error.message}`)
        }
      />
      <p className="flex items-center gap-3 text-xs text-faint before:flex-1 before:border-t after:flex-1 after:border-t">
        or
      </p>
    </>
  );
}

function TokenForm({ primary }: { primary: boolean }) {
  const [text, setText] = useState("");
  const signIn = useMutation({ mutationFn: signInWith });
  return (
    <form
      className="space-y-3"
      onSubmit={(event) => {
        event.preventDefault();
        signIn.mutate(text.trim().replace(/^Bearer\s+/i, ""));
      }}
    >
      <Labelled
        label="Token"
        hint={
          <>
            An admin makes one with <code>cadastre token</code>.
          </>
        }
      >
        <Input
          type="password"
          required
          autoFocus={primary}
          className="h-9"
          value={text}
          onChange={(event) => setText(event.target.value)}
        />
      </Labelled>
      <ErrorNotice error={signIn.error} />
      <Button
        type="submit"
        variant={primary ? "primary" : "secondary"}
        className="h-9 w-full"
        busy={signIn.isPending}
      >
        Sign in with a token
      </Button>
    </form>
  );
}
