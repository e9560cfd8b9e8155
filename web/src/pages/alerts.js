import { ask } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { address, jobAddress } from "../route.js";
import { tableSection } from "../table.js";
import { code, codeBlock, empty, heading, notice } from "../widgets.js";

/** @typedef {Record<string, any>} Row */
/** @typedef {{start_time: number, end_time: Figure, is_whole: boolean, problems: string[], notes: string[]}} Run */
/** @typedef {{time: Figure, age_seconds: Figure, last_run: Run | null, alerts: Record<string, Row[]>}} Saved */

/** A long weekend, for a site that runs the alerts only on working days. */
const STALE_SECONDS = 4 * 86400;

/** @type {Record<string, string>} */
const TITLES = { jobid: "Job", jobids: "Worst jobs", emails: "Mails", last_email_time: "Last mail", mail: "Mail now",
  kwh: "kWh" };

/** @param {string} key @returns {import("../table.js").Column["show"]} */
const showOf = (key) => (value, row) => {
  if (value == null) return format.UNKNOWN;
  if (key === "user") return h("a", { href: address(["jobs"], { user: value }) }, String(value));
  if (key === "jobid" || key === "jobids")
    return [value].flat().map((id) => [h("a", { href: jobAddress({ cluster: row.cluster, id }) }, String(id)), " "]);
  if (typeof value !== "number") return String(value);
  return key.endsWith("_time") ? format.moment(value) : value.toLocaleString("en") + (key.endsWith("_pct") ? "%" : "");
};

/** @param {string} title @param {Row[]} rows */
function tableOf(title, rows) {
  const keys = [...new Set(rows.flatMap(Object.keys))].filter((key) => !/^(entry|rank|more_.*)$/.test(key));
  return tableSection(title, keys.map((key) => ({
    key,
    title: TITLES[key] ?? format.words(key.replace(/_pct$/, "")),
    kind: rows.some((row) => typeof row[key] === "number") ? "" : "text",
    show: showOf(key),
  })), rows);
}

/** One row for each user and alert. @param {[string, Row[]][]} alerts */
function mailOf(alerts) {
  const rows = alerts.flatMap(([, rows]) => rows).filter((row) => row.emails > 0).map(
    ({ user, entry, emails, last_email_time, mail }) => ({ user, alert: entry, emails, last_email_time, mail }));
  return [...new Map(rows.map((row) => [`${row.alert} ${row.user}`, row])).values()];
}

/** What went wrong with the last run, or else whether runs have stopped. @param {Saved} saved */
function troubleOf({ time, age_seconds: age, last_run: run }) {
  const journal = code("journalctl -u crossjack-alerts");
  const shown = time == null ? "" : " Below is the last whole result.";
  if (run && run.end_time == null)
    return notice(h("b", {}, `The run that began at ${format.moment(run.start_time)} has not finished.`), shown,
      " If it was stopped, ", journal, " says why.");
  if (run && (!run.is_whole || run.problems.length > 0))
    return h("div", { class: "notice", role: "status" },
      h("b", {}, `The run at ${format.moment(run.end_time)} ${run.is_whole ? "had problems" : "failed"}.`),
      !run.is_whole && shown, h("ul", {}, run.problems.map((text) => h("li", {}, text))));
  return (age ?? 0) > STALE_SECONDS && notice(h("b", {}, `The alerts have not run for ${format.duration(age)}.`),
    " On the server's host, check ", code("systemctl status crossjack-alerts.timer"), ".");
}

/** In place of the tables. @param {Saved} saved */
function nothingOf({ time, last_run: run }) {
  if (time != null) return empty("Nothing to report", "That run of the alerts found no waste.");
  if (run) return empty("No result yet", "To run the alerts again now: ", code("systemctl start crossjack-alerts"));
  return [empty("The alerts have not run yet",
    "Run this as root on the server's host. It fills this page within a minute, and then every hour. It mails nobody."),
  codeBlock(["systemctl enable --now crossjack-alerts.timer"])];
}

/** @returns {Promise<Page>} */
export async function alertsPage() {
  /** @type {Saved} */
  const saved = await ask("alerts");
  const alerts = Object.entries(saved.alerts).filter(([, rows]) => rows.length > 0);
  const mail = mailOf(alerts);
  const overviews = alerts.filter(([flag, rows]) => !rows[0].entry && flag !== "follow-up");
  /** @param {[string, Row[]][]} list */
  const tables = (list) => list.map(([flag, rows]) => tableOf(format.words(flag), rows));
  const notes = saved.last_run?.is_whole ? saved.last_run.notes : [];
  return {
    title: "Alerts",
    data: saved,
    refreshSeconds: 60,
    body: () => [
      heading("Alerts", saved.time != null &&
        `From the run at ${format.moment(saved.time)}, ${format.duration(saved.age_seconds)} ago`),
      troubleOf(saved),
      alerts.length === 0 && h("div", { class: "card" }, nothingOf(saved)),
      mail.length > 0 && tableOf("Who was mailed", mail),
      tables(alerts.filter((alert) => !overviews.includes(alert))),
      overviews.length > 0 && h("details", { class: "cards" }, h("summary", {}, "The report's overviews"),
        tables(overviews)),
      notes.map((text) => h("p", { class: "faint" }, text)),
    ],
  };
}
