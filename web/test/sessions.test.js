import assert from "node:assert/strict";
import { after as afterAll, test } from "node:test";
import { after, go, launch, linkFor, PORTAL, settled, visit, WIDE } from "./browser.js";

/** @typedef {import("./browser.js").Tab} Tab */

const browser = await launch();
afterAll(() => browser.close());

/** @param {string} user @param {(tab: Tab) => Promise<unknown>} steps */
const as = async (user, steps) => visit(browser, await linkFor(user), WIDE, steps);

/** @param {Tab} beside @param {string} url */
async function newTab(beside, url) {
  const tab = await beside.context().newPage();
  await tab.goto(url);
  await settled(tab);
  return tab;
}

/** Well before the tab's own periodic check. @param {Tab} tab */
async function assertSignedOut(tab) {
  await tab.getByRole("heading", { name: "Sign in" }).waitFor({ timeout: 15_000 });
  assert.doesNotMatch(await tab.title() + await tab.innerText("body"), /jun|Sign out|950\d/);
}

test("signing out clears another tab, though it is in use, and signing in restores it", () => as("jun", async (tab) => {
  await go(tab, "jobs?days=7");
  await tab.fill("[name=search]", "half a wo");
  const other = await newTab(tab, `${PORTAL}/#/job/-/9500`);
  await other.click("text=Sign out");
  await Promise.all([assertSignedOut(other), assertSignedOut(tab)]);
  assert.equal(other.url(), `${PORTAL}/#/jobs`);
  await after(other, async () => other.goto(await linkFor("jun")));
  await tab.getByRole("heading", { name: "My jobs" }).waitFor();
  assert.equal(tab.url(), `${PORTAL}/#/jobs?days=7`);
}));

test("a tab never shows one user's jobs under another's name", () => as("jun", async (tab) => {
  await newTab(tab, await linkFor("ada"));
  await tab.getByText("This browser is now signed in as ada").waitFor();
  await settled(tab);
  assert.match(await tab.innerText("body"), /ada\s*Sign out[^]*9001/);

  // This time no tab tells it, so it has only the server's answers to go by.
  const headers = { "Crossjack-Code": (await linkFor("jun")).split("code=")[1] };
  await tab.request.post(`${PORTAL}/api/v1/session`, { headers });
  const mixed = await tab.evaluateHandle(() => {
    const seen = /** @type {string[]} */ ([]);
    const look = () => /ada\s*Sign out[^]*9500/.test(document.body.innerText) && seen.push(document.body.innerText);
    new MutationObserver(look).observe(document.body, { childList: true, subtree: true });
    return seen;
  });
  await go(tab, "jobs?days=7");
  assert.match(await tab.innerText("body"), /jun\s*Sign out[^]*9500/);
  assert.deepEqual(await mixed.jsonValue(), []);
}));

test("an ended session shows on Download CSV or by itself, and a link leads back", () => as("jun", async (tab) => {
  await go(tab, "jobs?days=90");
  await tab.context().clearCookies();
  await tab.click("[aria-label='Download CSV: Jobs']");
  await assertSignedOut(tab);
  assert.match(await tab.innerText("main"), /Your session has ended/);
  await tab.clock.install();
  const next = await newTab(tab, await linkFor("jun"));
  assert.equal(next.url(), `${PORTAL}/#/jobs?days=90`);
  await tab.close();

  await go(next, "job/-/9500");
  await next.context().clearCookies();
  await next.clock.fastForward(30_000);
  await assertSignedOut(next);
  await after(next, async () => next.goto(await linkFor("elif")));
  assert.equal(next.url(), `${PORTAL}/#/jobs`);
}));

test("a link outlasts a lost connection and stray characters", () =>
  visit(browser, `${PORTAL}/#/job/-/9501`, WIDE, async (tab) => {
    const link = await linkFor("jun");
    await after(tab, () => tab.goto(`${link.slice(0, -9)}…`));
    assert.match(await tab.innerText("[role=alert]"), /cut short/);
    await tab.route("**/api/v1/session", (route) => route.abort(), { times: 1 });
    await after(tab, () => tab.goto(`${link}…`));
    await tab.click("text=Try again");
    await tab.getByText("Sign out").waitFor();
    assert.equal(tab.url(), `${PORTAL}/#/job/-/9501`);

    const refreshed = tab.waitForResponse(/fresh=true/);
    await after(tab, () => tab.goto(link));
    await (await refreshed).finished();
    await tab.waitForTimeout(200);
    assert.match(await tab.innerText(".stale"), /^You are still jun\. This link has been used/);
  }));
