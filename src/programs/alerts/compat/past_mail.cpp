#include "programs/alerts/compat/past_mail.h"

#include "analysis/alerts/follow_up.h"
#include "programs/alerts/calendar.h"

namespace crossjack::alerts {
namespace {

std::vector<Timestamp> times_mailed(Mailer& mailer, const Topic& topic) {
  try {
    return mailer.log().history(topic).sent;
  } catch (const Error& error) {
    mailer.report_failure(error.what());
    return {};
  }
}

}  // namespace

Table mail_calendar(const Rule& rule, Mailer& mailer, double days, Timestamp now) {
  const auto width = static_cast<std::size_t>(std::ceil(days));
  Table table{.flag = std::string(rule.flag),
              .title = fmt::format("{}: mail in the last {} days", rule.title, width),
              .notes = {"Each character is a day, and today is the last. X is a mail."}};
  for (const std::string& user : mailer.log().users_in(rule.folder)) {
    std::string calendar(width, '.');
    std::vector<Timestamp> times;
    for (const Timestamp time : times_mailed(mailer, {std::string(rule.folder), user})) {
      const auto ago = (std::chrono::sys_days(date_at(now)) - std::chrono::sys_days(date_at(time))).count();
      if (ago < 0 || static_cast<std::size_t>(ago) >= width) continue;
      calendar[width - 1 - static_cast<std::size_t>(ago)] = 'X';
      times.push_back(time);
    }
    if (!times.empty())
      table.rows.push_back({{"user", "User", user},
                            {"days", "Days", calendar},
                            {"emails", "Emails", count(times.size())},
                            {"last_email_time", "Last", Moment{times.back()}}});
  }
  return table;
}

Table follow_ups(const std::vector<Entry>& entries, const JobLoader& loader, Mailer& mailer, double days,
                 Timestamp now) {
  struct Mailed {
    const Entry& entry;
    std::string user;
    Timestamp at;
  };
  std::vector<Mailed> mails;
  for (const Entry& entry : entries) {
    for (const std::string& user : mailer.log().users_in(entry.rule->folder)) {
      auto times = times_mailed(mailer, topic_of(entry, user));
      std::erase_if(times, [&](Timestamp time) {
        return time > now - day || time < now - std::max(4 * days, 28.0) * day;
      });
      if (!times.empty()) mails.push_back({entry, user, times.back()});
    }
  }
  Table table{.flag = "follow-up", .title = "Since their mail"};
  if (mails.empty()) return table;
  table.notes = {
      "Waste is the share of a user's allocation that the alert objects to: in the jobs that the mail was about, and in those submitted after it."};
  // This is the longest period that the scheduler is asked for, and so the likeliest to fail. A failure must
  // not lose the report, which tells of the mail just sent.
  try {
    const LoadedJobs jobs =
        loader.load({std::ranges::min_element(mails, {}, &Mailed::at)->at - days * day, now}, entries);
    std::ranges::copy(jobs.gaps.reasons(), std::back_inserter(table.notes));
    for (const auto& [entry, user, at] : mails)
      table.rows.push_back(follow_up({jobs.ledger, entry, days}, user, at));
  } catch (const Error& error) {
    mailer.report_failure(fmt::format("there is no follow-up: {}", error.what()));
  }
  return table;
}

}  // namespace crossjack::alerts
