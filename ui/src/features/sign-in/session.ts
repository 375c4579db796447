import { request } from "@/api/client";
import { saveToken } from "@/api/token";
import { CallerDocument } from "@/generated/graphql";
import { isJwtFor } from "./jwt";
import { returnPath } from "./returnPath";
import { fetchSettings, type Provider } from "@/api/signInSettings";

/** Keeps a token, once the server has shown that it takes it. */
export async function signInWith(token: string) {
  if (!/^[!-~]+$/.test(token))
    throw new Error("A token is one word of letters, digits and punctuation.");
  await request(CallerDocument, {}, { headers: { Authorization: `Bearer ${token}` } });
  saveToken(token);
}

async function oidcClient(provider: Provider) {
  const { OidcClient, WebStorageStateStore } = await import("oidc-client-ts");
  return new OidcClient({
    authority: provider.issuer,
    client_id: provider.clientId,
    scope: provider.scope,
    redirect_uri: `${location.origin}/sign-in/callback`,
    // Some providers issue a JWT access token only when told whom it is for.
    extraQueryParams: { audience: provider.audience },
    stateStore: new WebStorageStateStore({ store: sessionStorage }),
  });
}

/** Leaves for the provider, to begin the code flow with PKCE. */
export async function beginOidc(provider: Provider, next: string) {
  const client = await oidcClient(provider);
  const { url } = await client.createSigninRequest({ state: next, nonce: crypto.randomUUID() });
  location.assign(url);
}

/** Trades the code in the address for a token, and gives the path to go on to. */
export async function finishOidc() {
  const { oidc } = await fetchSettings();
  if (!oidc) throw new Error("This server has no single sign-on.");
  const response = await (await oidcClient(oidc)).processSigninResponse(location.href);
  const { access_token: access, id_token: identity } = response;
  await signInWith(isJwtFor(access, oidc.audience) ? access : (identity ?? access));
  return returnPath(response.userState);
}
