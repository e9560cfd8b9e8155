// node pictures.js DIRECTORY [all]: the README's pictures, or every page in every look.

import { join } from "node:path";
import { after, go, launch, linkFor, PHONE, PORTAL, ROUTES, settled, visit, WIDE } from "./browser.js";

const [directory, wanted] = process.argv.slice(2);
const browser = await launch();

/** @param {string} text With ANSI colours. */
function drawTerminal(text) {
  /** @type {Record<string, string>} */
  const looks = { 1: "font-weight:bold", 2: "color:#9daabc", 31: "color:#fb9491", 32: "color:#6ad293",
    33: "color:#f4b65c", 34: "color:#7fb0fd", 36: "color:#43c9b0" };
  const screen = document.body.appendChild(document.createElement("pre"));
  screen.style.cssText = "width:80ch;margin:0;padding:16px;background:#171d26;color:#e6ebf2;font:13px/1.35 monospace";
  for (const piece of `0m${text}`.split("\x1b[")) {
    const [, codes, words] = /^([\d;]*)m(.*)$/s.exec(piece) ?? [];
    const span = screen.appendChild(document.createElement("span"));
    span.style.cssText = codes.split(";").map((code) => looks[code] ?? "").join(";");
    span.textContent = words;
  }
}

async function forReadme() {
  await visit(browser, await linkFor("ada"), { viewport: { width: 1100, height: 1010 } }, async (tab) => {
    await go(tab, ROUTES["gpu-job"]);
    await tab.screenshot({ path: join(directory, "job-page.png") });
  });
  const tab = await browser.newPage();
  await tab.evaluate(drawTerminal, process.env.REPORT ?? "");
  await tab.locator("pre").screenshot({ path: join(directory, "terminal-report.png") });
}

/** @param {string} look @param {import("playwright-core").BrowserContextOptions} options */
async function ofEveryPage(look, options) {
  await visit(browser, await linkFor("ada"), options, async (tab) => {
    /** @param {string} name */
    const save = (name) => tab.screenshot({ path: join(directory, `${name}-${look}.png`), fullPage: true });
    for (const [name, route] of Object.entries(ROUTES)) {
      await go(tab, route);
      await save(name);
    }
    await go(tab, "jobs?search=scan");
    await after(tab, () => tab.click(".opener"));
    await save("open-array");
    const alerts = { time: null, age_seconds: null, last_run: null, alerts: {} };
    for (const [name, json] of Object.entries({ nodes: { nodes: [] }, alerts })) {
      await tab.route(`**/api/v1/${name}`, (route) => route.fulfill({ json }), { times: 1 });
      await go(tab, name);
      await save(`no-${name}`);
    }
    await tab.route("**/api/v1/usage*", () => {});
    await tab.goto(`${PORTAL}/#/usage`);
    await tab.waitForSelector(".loading");
    await save("loading");
    await tab.route("**/api/v1/alerts", (route) => route.abort());
    await go(tab, "alerts");
    await save("error");
    await tab.context().clearCookies();
    await tab.goto(`${PORTAL}/?#/jobs?code=used`);
    await settled(tab);
    await save("sign-in");
  });
}

try {
  if (!wanted) await forReadme();
  for (const [size, options] of Object.entries(wanted ? { wide: WIDE, phone: PHONE } : {}))
    for (const colorScheme of /** @type {const} */ (["light", "dark"]))
      if (wanted === "all" || wanted.includes(`${size}-${colorScheme}`))
        await ofEveryPage(`${size}-${colorScheme}`, { ...options, colorScheme });
} finally {
  await browser.close();
}
