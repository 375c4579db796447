/** Whether a token is a JWT for this audience. Checking its signature is the server's job. */
export function isJwtFor(token: string, audience: string) {
  try {
    const payload = (token.split(".")[1] ?? "").replaceAll("-", "+").replaceAll("_", "/");
    const { aud } = JSON.parse(atob(payload)) as { aud?: string | string[] };
    return [aud].flat().includes(audience);
  } catch {
    return false;
  }
}
