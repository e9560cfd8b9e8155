/**
 * One value that outlasts the page. Where the browser forbids storage, it lasts as long as the page.
 * @template Value
 * @param {"localStorage" | "sessionStorage"} storage For all tabs, or for this one.
 * @param {string} name
 * @param {number} minutes
 */
export function stash(storage, name, minutes) {
  // Behind a proxy, several portals can share an origin.
  const key = `crossjack ${name} ${location.pathname}`;
  /** @type {{value: Value, until: number} | null} */
  let fallback = null;
  return {
    /** @returns {Value | null} */
    get() {
      let kept = fallback;
      try {
        kept ??= JSON.parse(window[storage].getItem(key) ?? "null");
      } catch {
        return null;
      }
      return kept && kept.until > Date.now() ? kept.value : null;
    },
    /** @param {Value | null} value */
    set(value) {
      const kept = value === null ? null : { value, until: Date.now() + minutes * 60_000 };
      try {
        if (kept) window[storage].setItem(key, JSON.stringify(kept));
        else window[storage].removeItem(key);
        fallback = null;
      } catch {
        fallback = kept;
      }
    },
  };
}
