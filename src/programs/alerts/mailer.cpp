#include "programs/alerts/mailer.h"

#include <simdjson.h>

#include <filesystem>

#include "base/calendar_time.h"
#include "base/os/clock.h"
#include "base/os/files.h"
#include "base/os/host.h"
#include "base/os/log.h"
#include "base/text.h"

namespace crossjack::alerts {
namespace {

constexpr std::size_t largest_template = 256 << 10;
constexpr std::string_view how_to_look = "For the whole report on a job, run:\n\n<CROSSJACK>";
constexpr std::string_view closing =
    "If you would like help, or think that this is mistaken, please reply.\n";

}  // namespace

Mailer::Mailer(const SiteConfig& config, MailOptions options, Timestamp now)
    : config_(config), options_(std::move(options)), now_(now), log_(config.text("violation-logs-path")) {
  if (!is_open() && !options_.report) return;
  if (options_.preview.empty()) {
    std::ignore = config.needed("sender", "mail");
    if (options_.to_users && config.text("email-method") == "simple")
      std::ignore = config.needed("email-domain-name", "mail to users");
  }
  if (options_.report) std::ignore = config.needed("report-emails", "--report");
  if (reaches_users()) std::ignore = config.needed("violation-logs-path", "mail to users");
  if (is_open()) book_.emplace(config);
  transport_ = options_.preview.empty() ? site_transport(config) : preview_transport(options_.preview);
}

void Mailer::report_failure(std::string_view what) {
  log_line(what);
  failures_.emplace_back(what);
}

void Mailer::hold_back(std::string_view what, const std::vector<std::string>& reasons) {
  for (const std::string& reason : reasons)
    if (reasons_given_.insert(reason).second) log_line(reason);
  report_failure(fmt::format("{} held back, since the data is not whole", what));
}

Notice Mailer::blank_notice(const Entry& entry, std::string_view key, std::string_view own_form) const {
  Notice notice{
      .topic = topic_of(entry, ""),
      .subject = entry.text("email_subject", fmt::format("{}: {}", entry.cluster, entry.rule->title)),
      .form = std::string(own_form),
      .copy_to = entry.admin_emails};
  const std::string name = entry.text(key);
  if (name.empty() || !is_open()) return notice;
  const std::string text =
      read_file(std::filesystem::path(config_.text("email-files-path")) / name, largest_template);
  if (text.find('\0') != std::string::npos || !simdjson::validate_utf8(text) || trim(text).empty())
    throw Error("{}, the template of {}, is empty or not text in UTF-8", name, entry.name);
  notice.is_own_form = false;
  notice.form = without_bom(text);
  if (text.find('\n') == std::string::npos) std::ranges::replace(notice.form, '\r', '\n');
  std::erase(notice.form, '\r');
  return notice;
}

views::MailBody Mailer::body_of(const Notice& notice, const std::string& greeting) const {
  Placeholders values = views::placeholders_of(notice.letter);
  values["GREETING"] = greeting;
  std::string form = notice.form;
  // A digest has greeted already.
  if (greeting.empty()) form = std::string(after_prefix(trim(form), "<GREETING>").value_or(form));
  form = std::string(trim(form));
  const bool wants_fix = notice.is_own_form || config_.is_on("append-fix");
  const bool has_fix = !notice.letter.fix.lines.empty() || !notice.letter.fix.note.empty();
  if (wants_fix && has_fix && form.find("<FIX>") == std::string::npos) form += "\n\n<FIX>";
  if (notice.is_own_form && !greeting.empty()) form.insert(0, "<GREETING>\n\n");
  if (notice.is_own_form) form.append("\n\n").append(how_to_look);
  std::set<std::string> unknown;
  views::MailBody body = views::filled(form + "\n", values, unknown);
  for (const std::string& name : unknown)
    log_sparingly("a template of {} has <{}>, for which there is no value; it stays as it is",
                  notice.topic.folder, name);
  return body;
}

views::Mail Mailer::compose(const std::vector<Notice>& notices, const std::string& greeting) const {
  const bool is_digest = notices.size() > 1;
  views::MailBody body;
  if (is_digest)
    body.add_text(fmt::format("{}\n\nThere are {} things about your recent jobs that may be worth a look.\n",
                              greeting, notices.size()));
  for (std::size_t i = 0; i < notices.size(); ++i) {
    const std::string heading = printable(fmt::format("{}. {}", i + 1, notices[i].subject));
    if (is_digest) body.add_text(fmt::format("\n{}\n{}\n\n", heading, std::string(heading.size(), '-')));
    body.add(body_of(notices[i], is_digest ? "" : greeting));
  }
  if (notices.back().is_own_form) body.add_text(fmt::format("\n{}", closing));
  return {.subject = is_digest ? fmt::format("{} things about your recent jobs", notices.size())
                               : notices.front().subject,
          .text = body.text,
          .html = body.page()};
}

Delivery Mailer::post(views::Mail mail, const std::vector<Notice>& notices) {
  mail.from = config_.text("sender").empty() ? "preview@localhost" : config_.text("sender");
  mail.reply_to = config_.text("reply-to");
  mail.date = fmt::format("{:%a, %d %b %Y %H:%M:%S} +0000", utc_calendar(wall_time()));
  const std::string sender = views::address_in(mail.from);
  mail.id = fmt::format("<{}@{}>", random_hex(16), sender.substr(sender.find('@') + 1));
  const auto each_logged = [&](const auto& act) {
    for (const Notice& notice : notices)
      if (!notice.letter.log.empty()) act(notice);
  };
  const std::string what = fmt::format("'{}' to {}", mail.subject, join(mail.to, ", "));
  try {
    const auto refusals = transport_->send(
        mail, [&] { each_logged([&](const Notice& notice) { log_.begin(notice.topic, now_); }); });
    for (const auto& [address, reason] : refusals)
      report_failure(
          fmt::format("'{}' went to the others, but not to {}: {}", mail.subject, address, reason));
  } catch (const Unconfirmed& error) {
    report_failure(fmt::format("{} may or may not have been sent: {}", what, error.what()));
    return Delivery::unconfirmed;
  } catch (const Error& error) {
    if (options_.preview.empty()) each_logged([&](const Notice& notice) { log_.abandon(notice.topic); });
    report_failure(fmt::format("cannot send {}: {}", what, error.what()));
    return Delivery::failed;
  }
  if (!options_.preview.empty()) return Delivery::previewed;
  if (config_.is_on("verbose")) crossjack::log("sent {}", what);
  try {
    each_logged([&](const Notice& notice) { log_.confirm(notice.topic, notice.letter.log, now_); });
  } catch (const Error& error) {
    report_failure(fmt::format("{} was sent, but not logged: {}", what, error.what()));
  }
  return Delivery::sent;
}

std::vector<std::string> Mailer::addresses_of(const std::string& user) {
  return book_ ? book_->addresses_of(user) : std::vector<std::string>();
}

Delivery Mailer::send_to(const std::string& address, const Notice& notice) {
  if (!book_) return Delivery::withheld;
  views::Mail mail = compose({notice}, book_->greeting_of(notice.topic.user));
  mail.to = {address};
  return post(std::move(mail));
}

Delivery Mailer::notify(const std::vector<Notice>& notices) {
  if (!book_) return Delivery::withheld;
  const std::string& user = notices.at(0).topic.user;
  const std::string greeting = book_->greeting_of(user);
  Delivery delivery = Delivery::withheld;
  if (options_.to_users) {
    views::Mail mail = compose(notices, greeting);
    try {
      mail.to = book_->addresses_of(user);
    } catch (const Error& error) {
      report_failure(fmt::format("cannot mail {}: {}", user, error.what()));
      return Delivery::failed;
    }
    delivery = post(std::move(mail), notices);
  }
  if (!options_.to_admins || delivery == Delivery::failed) return delivery;
  std::map<std::string, std::vector<Notice>> copies;
  for (const Notice& notice : notices)
    for (const std::string& admin : notice.copy_to) copies[admin].push_back(notice);
  for (const auto& [admin, own] : copies) {
    views::Mail copy = compose(own, greeting);
    copy.to = {admin};
    post(std::move(copy));
  }
  return delivery;
}

}  // namespace crossjack::alerts
