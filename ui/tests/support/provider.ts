import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import Provider from "oidc-provider";

export const CLIENT_ID = "cadastre";
export const ACCOUNT = "sso@example.com";

/** An OpenID provider on loopback. It demands PKCE, and signs `ACCOUNT` in without a form. */
export async function startProvider() {
  const http = createServer().listen(0, "127.0.0.1");
  await once(http, "listening");
  const issuer = `http://127.0.0.1:${(http.address() as AddressInfo).port}`;
  const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({
    format: "jwk",
  });

  const provider = new Provider(issuer, {
    jwks: { keys: [key] },
    cookies: { keys: ["for-tests"] },
    // A native client may come back on any loopback port, and the server picks its own.
    clients: [
      {
        client_id: CLIENT_ID,
        application_type: "native",
        token_endpoint_auth_method: "none",
        redirect_uris: ["http://127.0.0.1/sign-in/callback"],
      },
    ],
    clientBasedCORS: () => true,
    features: { devInteractions: { enabled: false } },
    claims: { openid: ["sub", "groups"], profile: [], email: [] },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, groups: ["stewards"] }) }),
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
  });

  const handle = provider.callback();
  http.on("request", (request, response) => {
    async function approve() {
      const { params } = await provider.interactionDetails(request, response);
      const grant = new provider.Grant({ accountId: ACCOUNT, clientId: CLIENT_ID });
      grant.addOIDCScope(String(params.scope));
      await provider.interactionFinished(request, response, {
        login: { accountId: ACCOUNT },
        consent: { grantId: await grant.save() },
      });
    }
    void (request.url?.startsWith("/interaction/") ? approve() : handle(request, response));
  });

  function stop() {
    http.close();
    http.closeAllConnections();
  }
  return { issuer, stop };
}
