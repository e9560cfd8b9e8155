// Who is signed in, and noticing when that changes: by expiry, or by what another tab does.

import { ApiError, ask, expectViewer, send } from "../api.js";
import { address, changed } from "../route.js";
import { stash } from "./stash.js";

const CHECK_SECONDS = 30;

const otherTabs = new BroadcastChannel(`crossjack ${location.pathname}`);
/**
 * Where the sign-in page was last seen. A link usually opens in a new tab, so all tabs share it.
 * @type {ReturnType<typeof stash<{hash: string, user?: string}>>}
 */
const wayBack = stash("localStorage", "way back", 30);

/** @type {Session | null} */
let session = null;
/** The server has said that nobody is signed in. */
let isSignedOut = false;
/** @type {string | undefined} */
let lastUser;
/** Goes up with each change, so that an answer from before it is not believed. */
let changes = 0;
/** @type {(change: SessionChange) => void} */
let onChange = () => {};

export const currentSession = () => session;

export function forgetSession() {
  [session, isSignedOut] = [null, false];
  ++changes;
  expectViewer(null);
}

export const tellOtherTabs = () => otherTabs.postMessage("changed");

function noteSignedOut() {
  isSignedOut = true;
  const hash = changed({ code: null });
  if (!document.hidden && hash !== address(["jobs"])) wayBack.set({ hash, user: lastUser });
}

/** Where this user was when they had to sign in. It is given once. @param {string} user */
export function takeWayBack(user) {
  const place = wayBack.get();
  wayBack.set(null);
  return place && (place.user ?? user) === user ? place.hash : null;
}

/** @param {boolean} ended @param {boolean} [expired] */
function leave(ended, expired = ended) {
  const from = session?.user;
  forgetSession();
  if (ended) noteSignedOut();
  onChange({ from, ended, expired });
}

/** Null if nobody is signed in. @returns {Promise<Session | null>} */
export async function loadSession() {
  while (!session) {
    const before = changes;
    /** @type {string | null} */
    let user = null;
    const found = await send("session", {}, (name) => (user = name)).catch((error) => {
      if (!(error instanceof ApiError && error.status === 401)) throw error;
    });
    if (session || changes !== before) continue;
    if (!found) {
      noteSignedOut();
      return null;
    }
    [session, isSignedOut, lastUser] = [found, false, found.user];
    expectViewer({ user, onChange: leave });
  }
  return session;
}

export async function endSession() {
  await send("session", { method: "DELETE" });
  tellOtherTabs();
  // The next person at this browser starts afresh.
  history.replaceState(null, "", address(["jobs"]));
  wayBack.set(null);
  lastUser = undefined;
  leave(true, false);
}

/** A failure tells nothing, and the next check follows soon. */
async function check() {
  if (session) await ask("session").catch(() => null);
  else if (isSignedOut && (await loadSession().catch(() => null))) onChange({});
}

/** @param {typeof onChange} listener */
export function watchSession(listener) {
  onChange = listener;
  const checkIfSeen = () => document.hidden || check();
  otherTabs.addEventListener("message", check);
  document.addEventListener("visibilitychange", checkIfSeen);
  // Back and Forward can bring back a page as it was, from before a sign-out.
  addEventListener("pageshow", (event) => event.persisted && leave(false));
  setInterval(checkIfSeen, CHECK_SECONDS * 1000);
}
