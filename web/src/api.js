// Addresses are relative, so that the portal works under any prefix.

export class ApiError extends Error {
  /** @param {number} status Zero if there was no answer. @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** With its question mark. Values that are empty or false are left out. @param {Query} query */
export function queryText(query) {
  const pairs = Object.entries(query).filter(([, value]) => value != null && value !== "" && value !== false);
  const text = pairs.map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`).join("&");
  return text && `?${text}`;
}

/**
 * For the routes that sign in and out. Pages use `ask`.
 * @param {string} route
 * @param {RequestInit} [options]
 * @param {(user: string | null, status: number) => void} [check] Sees first whom the answer is for, and may throw.
 * @returns {Promise<any>}
 */
export async function send(route, options = {}, check = undefined) {
  const signal = AbortSignal.timeout(60_000);
  const response = await fetch(`api/v1/${route}`, { signal, ...options }).catch(() => {
    throw new ApiError(0, "the server does not answer; check your connection");
  });
  const body = await response.json().catch(() => null);
  check?.(response.headers.get("crossjack-user"), response.status);
  if (response.ok && body) return body;
  throw new ApiError(response.status, body?.error ?? `the answer (HTTP ${response.status}) is not Crossjack's`);
}

/** @typedef {{user: string | null, onChange: (ended: boolean) => void}} Viewer */
/** Whose pages this tab shows. @type {Viewer | null} */
let viewer = null;

/** All tabs share one cookie, so any answer can turn out to be for someone else. @param {Viewer | null} next */
export function expectViewer(next) {
  viewer = next;
}

/** For a page's data. It gives only what is for the expected viewer. @param {string} route @param {Query} [query] */
export function ask(route, query = {}) {
  const asker = viewer;
  return send(route + queryText(query), {}, (user, status) => {
    if (asker && asker === viewer && (status === 401 || (user !== null && user !== asker.user)))
      asker.onChange(status === 401);
    if (!asker || asker !== viewer) throw new ApiError(401, "the session has ended");
  });
}

/** @param {string} cluster @param {string} id @returns {Promise<Job>} */
export const askJob = (cluster, id) =>
  ask(`jobs/${encodeURIComponent(cluster)}/${encodeURIComponent(id)}`, { detail: "page" });
