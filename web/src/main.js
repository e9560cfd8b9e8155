import { ApiError } from "./api.js";
import { fill, forgetAll, h, onThemeChange } from "./dom.js";
import { errorPage, loading, sentenceOf, topBar } from "./frame.js";
import { alertsPage } from "./pages/alerts.js";
import { comparePage } from "./pages/compare.js";
import { jobPage } from "./pages/job.js";
import { jobsPage } from "./pages/jobs.js";
import { nodesPage } from "./pages/nodes.js";
import { usagePage } from "./pages/usage.js";
import { currentRoute } from "./route.js";
import { currentSession, endSession, loadSession, watchSession } from "./session/session.js";
import { finishSignIn, isSigningIn } from "./session/sign_in.js";
import { signInPage } from "./session/sign_in_page.js";

/** @type {Map<string, (visit: Visit) => Promise<Page>>} */
const PAGES = new Map(Object.entries(
  { jobs: jobsPage, job: jobPage, compare: comparePage, usage: usagePage, nodes: nodesPage, alerts: alertsPage }));

const [header] = document.getElementsByTagName("header");
const [main] = document.getElementsByTagName("main");
const stale = h("p", { class: "stale", role: "status" });
header.after(stale);

/** What is on the screen. @type {{path: string, page: Page} | null} */
let shown = null;
let visits = 0;
/** About signing in. It outlasts refreshes, until the user goes to another page. @type {Child} */
let remark = null;

const pathNow = () => currentRoute().path.join("/");

const signOut = () => endSession().catch((error) => fill(stale, "You are still signed in. ", sentenceOf(error)));

/** @param {Session} session @param {boolean} again */
async function pageFor(session, again) {
  const route = currentRoute();
  const page = PAGES.get(route.path[0]);
  if (!page) throw new ApiError(404, "there is no such page");
  return page({ ...route, session, again });
}

/** @param {number} visit @param {SessionChange} [change] @returns {Promise<Page>} */
async function load(visit, change) {
  const problem = await finishSignIn();
  const session = change?.ended ? null : await loadSession();
  if (!session) return signInPage(problem, change?.expired);
  if (visit === visits) {
    if (problem) remark = [`You are still ${session.user}. `, sentenceOf(problem)];
    else if (change?.from && change.from !== session.user) remark = `This browser is now signed in as ${session.user}.`;
    fill(stale, remark);
    drawTop();
  }
  return pageFor(session, false);
}

function drawTop() {
  const { path, query } = currentRoute();
  const isOthers = path[0] === "jobs" && (query.all || query.user || query.account || query.cluster);
  fill(header, topBar(currentSession(), isOthers ? "usage" : path[0], { skip: () => main.focus(), signOut }));
}

/** New content would take away what someone is typing, choosing or selecting. */
const isInUse = () => String(getSelection()) ||
  main.querySelector(CSS.supports("selector(:open)") ? "select:open, :active" : "select:focus, :active") ||
  [...main.querySelectorAll("input")].some((input) => input.value !== input.defaultValue && input.type === "search");

/** @param {number} visit */
function refreshLater(visit) {
  const seconds = shown?.page.refreshSeconds;
  if (seconds) setTimeout(() => visit === visits && refresh(visit), seconds * 1000);
}

/** @param {number} visit */
async function refresh(visit) {
  try {
    const session = currentSession();
    const page = document.hidden || !session ? null : await pageFor(session, true);
    if (visit !== visits || !shown) return;
    if (page) fill(stale, remark);
    if (page && !isInUse()) {
      if (JSON.stringify(page.data) !== JSON.stringify(shown.page.data)) fill(main, page.body());
      shown.page = page;
    }
  } catch (error) {
    if (visit === visits) fill(stale, "This page is out of date. ", sentenceOf(error));
  }
  refreshLater(visit);
}

/** @param {SessionChange} [change] */
async function show(change) {
  const visit = ++visits;
  const [isFirst, isNew] = [!shown, Boolean(change) || isSigningIn() || pathNow() !== shown?.path];
  main.setAttribute("aria-busy", "true");
  fill(stale, (remark = null));
  if (isNew) {
    // Nothing of the last page may stay or be drawn again, since it may be another user's.
    if (shown) shown = { path: "", page: { title: "", data: null, body: loading } };
    document.title = "Crossjack";
    forgetAll();
    drawTop();
    fill(main, loading());
    scrollTo(0, 0);
  }
  const page = await load(visit, change).catch((error) => errorPage(error, () => show()));
  if (visit !== visits) return;
  shown = { path: currentSession() ? pathNow() : "", page };
  document.title = `${page.title} – Crossjack`;
  drawTop();
  fill(main, page.body());
  main.removeAttribute("aria-busy");
  if (!isFirst && (isNew || document.activeElement === document.body)) main.focus({ preventScroll: true });
  refreshLater(visit);
}

addEventListener("hashchange", () => show());
watchSession(show);
onThemeChange(() => shown && fill(main, shown.page.body()));
show();
