#include "programs/alerts/statement_pass.h"

#include "analysis/alerts/unknowns.h"
#include "base/text.h"
#include "output/html/alert_html.h"
#include "output/text/alert_tables.h"
#include "programs/alerts/alert_pass.h"
#include "programs/alerts/calendar.h"

namespace crossjack::alerts {
namespace {

// What became of it. It is sent unless it has been, or there is a reason not to.
std::string mail_statement(const Table& table, const Topic& topic, const std::vector<std::string>& addresses,
                           Span month, Mailer& mailer, const char* reason_not_to) {
  const MailHistory history = mailer.log().history(topic);
  if (!history.sent.empty()) return fmt::format("sent on {}", date_text(history.last_sent()));
  if (history.unconfirmed > 0) return fmt::format("unconfirmed on {}", date_text(history.unconfirmed));
  if (reason_not_to != nullptr) return reason_not_to;
  const Row total = picked(table.rows.back(), "Jobs,CPU-Hours,GPU-Hours,Cost");
  const AdminReport report{month, static_cast<std::size_t>(std::get<double>(total.front().value)), {table}};
  return status_of(mailer.post({.to = addresses,
                                .subject = table.title,
                                .text = views::admin_text(report, false),
                                .html = views::admin_html(report, "Monthly statement")},
                               {{.topic = topic, .letter = {.log = {total}}}}));
}

// Says what holds all statements back. Programs bill by printed statements too, so
// lost records fail the run even if nothing is to be mailed.
bool is_whole_month(const Gaps& gaps, Mailer& mailer, const StatementOptions& options) {
  std::vector<std::string> reasons = gaps.reasons();
  if (!options.is_over)
    reasons.push_back(
        fmt::format("The month is not over. Its statements can go from {}.", date_text(options.month.to)));
  const bool sends = options.mails && !mailer.is_preview();
  if (sends ? !reasons.empty() : gaps.has(Gap::lost_records) || gaps.has(Gap::silent_server))
    mailer.hold_back("all statements are", reasons);
  return reasons.empty();
}

}  // namespace

std::vector<Table> run_statements(LoadedJobs jobs, const Tariff& tariff, const SiteConfig& config,
                                  Mailer& mailer, const StatementOptions& options) {
  const Span month = options.month;
  const std::vector<std::string>& scope = options.scope;
  const bool is_whole = is_whole_month(jobs.gaps, mailer, options);
  // In a file, a record with a damaged end looks the same, and can be mended.
  const auto written_off =
      options.from_files ? std::map<std::string, std::string>() : write_off_closed_jobs(jobs.ledger, month);
  const auto unpriced =
      unpriced_jobs(jobs.ledger, tariff.prices, month, options.from_files && options.is_over);
  jobs.ledger.clip_to(month);
  const std::string only = scope.empty() ? "" : fmt::format(" (only {})", join(scope, ", "));
  // A statement of a part does not stand in for the whole.
  const std::string logged_as = scope.empty() ? "all" : to_lower(join(scope, " "));
  const std::string name = date_text(month.from).substr(0, 7);
  const Fd lock = options.mails && mailer.reaches_users() ? mailer.log().lock() : Fd();
  std::map<std::string, std::vector<std::string>> addresses;
  for (const auto& [account, list] : config.map("account-emails")) addresses[to_lower(account)] = list;
  std::vector<Table> tables;
  for (auto& [account, rows] : statements(jobs.ledger, tariff, month)) {
    Table& table = tables.emplace_back(Table{
        "statements", name, fmt::format("Statement of {} for {}{}", account, name, only), std::move(rows)});
    table.notes.emplace_back(
        "The last row is the total. A job counts with its share of the month. Efficiency is of the jobs that were measured; kWh and CO2 are estimates where no meter was read.");
    if (!options.is_over) table.notes.emplace_back("The month is not over.");
    if (!jobs.gaps.empty()) table.notes.emplace_back("It is not whole, and may lack jobs.");
    if (written_off.contains(account)) table.notes.push_back(written_off.at(account));
    const bool is_priced = !unpriced.contains(account);
    if (!is_priced) std::ranges::copy(unpriced.at(account), std::back_inserter(table.notes));
    const std::vector<std::string>& recipients = addresses[to_lower(account)];
    if (recipients.empty()) {
      if (options.mails)
        table.notes.emplace_back("No mail: `account-emails` has no address for this account.");
      continue;
    }
    const bool is_held_back = !(is_whole && is_priced) && !(mailer.is_preview() && options.is_over);
    try {
      const std::string status =
          mail_statement(table, {"statements", account, logged_as, name}, recipients, month, mailer,
                         is_held_back    ? "held back"
                         : options.mails ? nullptr
                                         : "due");
      table.notes.push_back(fmt::format("Mail to {}: {}.", join(recipients, ", "), status));
    } catch (const Error& error) {
      mailer.report_failure(error.what());
    }
  }
  for (const auto& [account, reasons] : unpriced)
    mailer.hold_back(fmt::format("the statement of {} is", account), reasons);
  if (tables.empty()) tables.push_back({"statements", name, fmt::format("Statements for {}", name)});
  return tables;
}

}  // namespace crossjack::alerts
