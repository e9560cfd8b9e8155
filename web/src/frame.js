// What surrounds the pages, and what stands in for one that cannot be shown.

import { ApiError } from "./api.js";
import { h } from "./dom.js";
import { address } from "./route.js";

/** @param {Session | null} session @param {string} current @param {{skip: () => void, signOut: () => void}} actions */
export function topBar(session, current, { skip, signOut }) {
  const places = !session ? [] : [
    ["jobs", "My jobs"],
    ...(session.admin || session.accounts.length > 0 ? [["usage", "Usage"]] : []),
    ...(session.admin ? [["nodes", "Nodes"], ["alerts", "Alerts"]] : []),
  ];
  return [
    h("button", { class: "skip", onclick: skip }, "Skip to the content"),
    session?.banner && h("p", { class: "banner" }, session.banner),
    h("div", { class: "top" },
      h("a", { class: "brand", href: address(["jobs"]) }, h("img", { src: "icon.svg", alt: "" }), "Crossjack"),
      session && [
        h("nav", { "aria-label": "Pages" }, places.map(([name, label]) =>
          h("a", { href: address([name]), "aria-current": name === current && "page" }, label))),
        h("span", { class: "who faint" }, session.user,
          session.can_sign_out && h("button", { onclick: signOut }, "Sign out")),
      ]),
  ];
}

export const loading = () =>
  h("div", { class: "loading", role: "status" }, h("h1", { class: "faint" }, "Loading…"), h("div"), h("div"));

/** @param {unknown} error */
export function sentenceOf(error) {
  const text = error instanceof Error ? error.message : String(error);
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}.`.split("`").map((part, index) =>
    index % 2 ? h("code", {}, part) : part);
}

/** @param {unknown} error @param {() => void} retry @returns {Page} */
export function errorPage(error, retry) {
  const status = error instanceof ApiError ? error.status : 0;
  const title = { 400: "That address is not right", 403: "For admins only", 404: "Not found" }[status];
  return {
    title: title ?? "Something went wrong",
    data: null,
    body: () => h("div", { class: "card alone" }, h("h1", {}, title ?? "Something went wrong"),
      h("p", { role: "alert" }, sentenceOf(error)),
      title ? h("a", { class: "button", href: address(["jobs"]) }, "Go to my jobs") :
        h("button", { class: "primary", onclick: retry }, "Try again")),
  };
}
