import { send } from "../api.js";
import { fill, h } from "../dom.js";
import { sentenceOf } from "../frame.js";
import { codeBlock } from "../widgets.js";
import { goToProvider } from "./sign_in.js";

/** @param {unknown} problem */
const problemLine = (problem) => problem != null && h("p", { class: "problem", role: "alert" }, sentenceOf(problem));

/** @param {{label: string, portal_url: string}} provider */
function providerButton({ label, portal_url }) {
  const place = h("div", { class: "provider" });
  /** @type {() => unknown} */
  const onclick = () => goToProvider(portal_url).catch((error) => fill(place, button, problemLine(error)));
  const button = h("button", { class: "primary", onclick }, `Sign in with ${label}`);
  fill(place, button);
  return place;
}

/** @param {unknown} problem Why a sign-in was refused. @param {boolean} [expired] @returns {Promise<Page>} */
export async function signInPage(problem, expired) {
  const provider = await send("oidc").catch(() => null);
  return {
    title: "Sign in",
    data: null,
    body: () => h("div", { class: "card alone" }, h("h1", {}, "Sign in"),
      expired && h("p", { role: "status" }, "Your session has ended. Signing in brings you back to this page."),
      problemLine(problem),
      provider?.portal_url ?
        [providerButton(provider), h("p", {}, "Or type this on the cluster, and open the link that it prints.")] :
        h("p", {}, "Type this on the cluster, and open the link that it prints. There is no password."),
      codeBlock(["crossjack web"])),
  };
}
