import assert from "node:assert/strict";
import { after as afterAll, test } from "node:test";
import { assertSound, launch, PHONE, PORTAL, settled, visit } from "./browser.js";

/** @typedef {import("./browser.js").Tab} Tab */

const browser = await launch();
afterAll(() => browser.close());

/** @param {Tab} tab @param {string} person */
async function signIn(tab, person, button = "Continue") {
  await tab.getByRole("button", { name: "Sign in with Example University" }).click();
  await tab.fill("[name=person]", person);
  await tab.getByRole("button", { name: button }).click();
  await settled(tab);
}

const JOB = `${PORTAL}/#/job/alder/9500`;

test("a pasted address leads through the provider and back", () => visit(browser, JOB, PHONE, async (tab) => {
  await assertSound(tab);
  await signIn(tab, "", "Deny");
  assert.match(await tab.innerText("[role=alert]"), /\(access_denied\): <b>The user<\/b> said no/);
  await signIn(tab, "Stranger");
  assert.match(await tab.innerText("[role=alert]"), /knows you as 'Stranger', which is not in this site's list/);
  await tab.context().clearCookies();
  await tab.route("**/finish", (route) => route.fulfill({ status: 429, json: { error: "busy" } }), { times: 1 });
  await signIn(tab, "Jun Li");
  assert.equal(tab.url(), JOB);
  assert.match(await tab.innerText("body"), /jun\s*Sign out[^]*fold/);
  assert.equal(await tab.evaluate(() => localStorage.length + sessionStorage.length), 0);
}));

test("an address that someone made up puts no text on the page", () => {
  const madeUp = `${PORTAL}/?state=x&error=Call+555-0100`;
  return visit(browser, madeUp, PHONE, async (tab) => {
    assert.equal(await tab.innerText("[role=alert]"), "This sign-in was not begun in this tab; try again.");
    assert.equal(tab.url(), `${PORTAL}/`);
  });
});
