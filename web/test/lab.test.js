import assert from "node:assert/strict";
import { test } from "node:test";
import { assertSound, go, launch, visit, WIDE } from "./browser.js";

const { LINK = "", OTHERS_LINK = "", VERDICT, EFFICIENCY } = process.env;
// As a user does who accepts the certificate that the server made.
const ACCEPTING = { ...WIDE, ignoreHTTPSErrors: true };

test("a job that Slurm ran and an agent measured", async (context) => {
  const browser = await launch();
  context.after(() => browser.close());
  await visit(browser, LINK, ACCEPTING, async (tab) => {
    assert.equal(await tab.innerText(".verdict p"), VERDICT);
    const shown = parseInt(await tab.innerText(".gauges dt:has-text('CPU') b"));
    assert.ok(Math.abs(shown - 100 * Number(EFFICIENCY)) <= 1);
    assert.match(await tab.innerText(".chart:has(canvas)"), /CPUs\s+Busy .* mean\s+Allocated 1/);
    await assertSound(tab);
    await go(tab, "jobs");
    await tab.getByRole("link", { name: "<c>" }).waitFor();
  });
  await visit(browser, OTHERS_LINK, ACCEPTING, async (tab) => assert.equal(await tab.innerText("h1"), "Not found"));
});
