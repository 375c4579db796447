/** What a library must put on a `<style>` for the Content-Security-Policy to allow it. */
export const cspNonce =
  document.querySelector<HTMLMetaElement>("meta[property=csp-nonce]")?.nonce ?? "";
