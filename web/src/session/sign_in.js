// The two ways in: a link from `crossjack web`, and the site's OpenID Connect provider, which ends in such a link.

import { ApiError, queryText, send } from "../api.js";
import { address, changed, currentRoute } from "../route.js";
import { forgetSession, loadSession, takeWayBack, tellOtherTabs } from "./session.js";
import { stash } from "./stash.js";

/**
 * A link's code, until the server has taken or refused it.
 * @type {ReturnType<typeof stash<{code: string, isCut?: boolean}>>}
 */
const unusedLink = stash("sessionStorage", "link", 5);
/** While this tab is at the provider. @type {ReturnType<typeof stash<{secret: string, hash: string}>>} */
const departure = stash("sessionStorage", "provider", 30);

/** @param {unknown} error */
const mayPass = (error) =>
  error instanceof ApiError && (error.status === 0 || error.status === 429 || error.status >= 500);

/** The server talks to the provider for only a few at once. @param {string} route @param {Query} [form] */
async function postWhenFree(route, form = {}) {
  const headers = { "Content-Type": "application/x-www-form-urlencoded" };
  for (let tries = 1; ; ++tries) {
    try {
      return await send(route, { method: "POST", headers, body: queryText(form).slice(1) });
    } catch (error) {
      if (tries === 6 || !(error instanceof ApiError && error.status === 429)) throw error;
      await new Promise((done) => setTimeout(done, tries * (200 + 400 * Math.random())));
    }
  }
}

/** @param {string} portalUrl Where the provider sends the browser back to. */
export async function goToProvider(portalUrl) {
  const hash = changed({});
  // What this tab keeps cannot be read under another address, such as that of a forwarded port.
  if (new URL(portalUrl).href !== location.origin + location.pathname) return location.assign(portalUrl + hash);
  const { url, secret } = await postWhenFree("oidc/browser/start");
  departure.set({ secret, hash });
  location.assign(url);
}

const isBackFromProvider = () => new URLSearchParams(location.search).has("state");

async function returnFromProvider() {
  const { state, code, iss, error, error_description } = Object.fromEntries(new URLSearchParams(location.search));
  const { secret, hash } = departure.get() ?? {};
  departure.set(null);
  history.replaceState(null, "", location.origin + location.pathname + (hash ?? ""));
  const link = await postWhenFree("oidc/browser/finish", { secret, state, code, iss, error, error_description });
  unusedLink.set({ code: link.code });
}

/** A chat or a terminal may have cut the link short, or joined a full stop to it. */
function takeCodeFromAddress() {
  const given = currentRoute().query.code;
  if (!given) return;
  history.replaceState(null, "", changed({ code: null }));
  unusedLink.set({ code: given.replace(/[^\w-][^]*/, ""), isCut: /…|\.\.\./.test(given) });
}

/** @param {{code: string, isCut?: boolean}} link */
async function followLink({ code, isCut }) {
  forgetSession();
  try {
    await send("session", { method: "POST", headers: { "Crossjack-Code": code } });
  } catch (error) {
    if (mayPass(error)) throw error;
    unusedLink.set(null);
    return isCut ? new Error("this link was cut short; copy all of it") : error;
  }
  unusedLink.set(null);
  forgetSession();
  tellOtherTabs();
  const hash = takeWayBack((await loadSession())?.user ?? "");
  // A link to a job leads to that job.
  if (hash && changed({}) === address(["jobs"])) history.replaceState(null, "", hash);
  return undefined;
}

/** @type {Promise<unknown> | null} */
let inProgress = null;

async function signIn() {
  const problem = isBackFromProvider() ? await returnFromProvider().catch((why) => why) : undefined;
  const link = unusedLink.get();
  return problem ?? (link ? followLink(link) : undefined);
}

export const isSigningIn = () => isBackFromProvider() || Boolean(currentRoute().query.code);

/**
 * Uses what the address brings, and takes it out of the address. Returns why that was refused, if it was.
 * Throws if the server did not answer, and then uses the same link at the next call.
 */
export function finishSignIn() {
  takeCodeFromAddress();
  return (inProgress ??= signIn().finally(() => (inProgress = null)));
}
