// node provider.js SETTINGS: serves the npm package oidc-provider on loopback, for tests/oidc_providers.py.
// Whatever name is typed signs in, with no password.

import { createPrivateKey } from "node:crypto";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

// The package has no types, and tsc would check its sources if it could follow the import.
const { Provider } = await import(pathToFileURL(createRequire(import.meta.url).resolve("oidc-provider")).href);

const { issuer, port, key_file, algorithm, client } = JSON.parse(readFileSync(process.argv[2], "utf8"));

const FORM = `<!DOCTYPE html><html lang="en"><title>Provider</title><link rel="icon" href="data:,">
<form method="post"><input name="person"><button>Continue</button><button name="deny" value="1">Deny</button></form>`;

const provider = new Provider(issuer, {
  clients: [{
    ...client,
    grant_types: ["authorization_code", "urn:ietf:params:oauth:grant-type:device_code"],
    id_token_signed_response_alg: algorithm,
  }],
  jwks: { keys: [createPrivateKey(readFileSync(key_file)).export({ format: "jwk" })] },
  enabledJWA: { idTokenSigningAlgValues: [algorithm] },
  cookies: { keys: ["of a test"] },
  claims: { profile: ["preferred_username"], email: ["email", "email_verified"] },
  features: { devInteractions: { enabled: false }, deviceFlow: { enabled: true } },
  pkce: { required: () => true },
  findAccount: (/** @type {unknown} */ _, /** @type {string} */ id) => ({
    accountId: id,
    claims: () => ({ sub: id, preferred_username: id, email: id, email_verified: true }),
  }),
});
provider.proxy = true;

provider.use(async (/** @type {any} */ context, /** @type {() => Promise<void>} */ next) => {
  if (!context.path.startsWith("/interaction/")) return next();
  if (context.method === "GET") return void (context.body = FORM);
  const { person, deny } = Object.fromEntries(new URLSearchParams(await text(context.req)));
  const { params } = await provider.interactionDetails(context.req, context.res);
  const grant = new provider.Grant({ accountId: person || "nobody", clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const result = deny ? { error: "access_denied", error_description: "<b>The user</b> said no" } :
    { login: { accountId: person }, consent: { grantId: await grant.save() } };
  context.status = 303;
  context.redirect(await provider.interactionResult(context.req, context.res, result));
});

provider.listen(port, "127.0.0.1");
