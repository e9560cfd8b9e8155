#include "programs/alerts/notice_sender.h"

#include "base/os/clock.h"
#include "base/text.h"
#include "programs/alerts/cancel_outcome.h"

namespace crossjack::alerts {
namespace {

using NoticeGroup = std::vector<OwedNotice*>;

// Notices with the same key can share a mail.
auto mail_key_of(const Notice& notice) {
  Placeholders values = notice.letter.placeholders;
  values.erase("PARTITIONS");
  return std::tuple(notice.topic, notice.subject, notice.form, values);
}

Notice one_notice_for(const NoticeGroup& group) {
  Notice whole = group.at(0)->notice;
  Letter& letter = whole.letter;
  letter.table.clear();
  letter.log.clear();
  std::set<std::string> partitions;
  for (OwedNotice* owed : group) {
    letter.table.push_back(owed->notice.letter.table.at(0));
    letter.log.push_back(owed->notice.letter.log.at(0));
    partitions.insert(owed->notice.letter.placeholders["PARTITIONS"]);
  }
  letter.placeholders["PARTITIONS"] = join({partitions.begin(), partitions.end()}, ",");
  return whole;
}

NoticeGroup those_where(NoticeGroup group, const std::function<bool(const OwedNotice&)>& holds) {
  std::erase_if(group, [&](const OwedNotice* owed) { return !holds(*owed); });
  return group;
}

class NoticeSender {
 public:
  NoticeSender(const NoticeBook& book, Mailer& mailer) : book_(book), mailer_(mailer) {}

  void run() {
    std::vector<OwedNotice> all;
    carry_on("", [&] {
      for (const std::string& file : book_.files())
        carry_on("", [&] {
          if (OwedNotice owed = NoticeBook::read(file); is_confirmed(owed)) all.push_back(std::move(owed));
        });
    });
    std::map<decltype(mail_key_of({})), NoticeGroup> mails;
    for (OwedNotice& owed : all) mails[mail_key_of(owed.notice)].push_back(&owed);
    for (const auto& [key, group] : mails) {
      const NoticeGroup untold =
          those_where(group, [](const OwedNotice& owed) { return !owed.owner_is_told; });
      if (!untold.empty())
        carry_on(fmt::format("cannot mail {}: ", untold.front()->run.user), [&] { tell_owner(untold); });
      if (mailer_.writes_to_admins()) send_copies(group);
    }
    for (const OwedNotice& owed : all) {
      if (owed.owner_is_told && owed.notice.copy_to.empty()) {
        carry_on("", [&] { book_.forget(owed); });
      } else if (!owed.owner_is_told || mailer_.writes_to_admins()) {
        mailer_.report_failure(fmt::format(
            "the notice that job {} on {} was cancelled is still owed, and the next pass tries again; to give up, remove {}",
            owed.run.id, owed.run.cluster, book_.file_of(owed)));
      }
    }
  }

 private:
  void carry_on(std::string_view context, const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& error) {
      mailer_.report_failure(fmt::format("{}{}", context, error.what()));
    }
  }

  // Settles an attempt whose outcome the pass that made it did not learn.
  bool is_confirmed(OwedNotice& owed) {
    if (owed.stage == CancelStage::confirmed) return true;
    CancelOutcome outcome{};
    try {
      outcome = outcome_of(owed);
    } catch (const Error& error) {
      throw Error(
          "cannot tell whether job {} on {} was cancelled: {}. Its notice waits for the next pass; to give up, remove {}",
          owed.run.id, owed.run.cluster, error.what(), book_.file_of(owed));
    }
    if (outcome == CancelOutcome::still_running) return false;
    const bool was_cancelled = outcome == CancelOutcome::cancelled;
    if (was_cancelled) owed.stage = CancelStage::confirmed;
    carry_on("", [&] {
      was_cancelled ? book_.keep(owed) : book_.forget(owed);
      log_decision(mailer_.log(), owed.run, was_cancelled ? "cancelled" : "not cancelled",
                   "the scheduler shows so after an earlier attempt");
    });
    return was_cancelled;
  }

  // Progress is stored after each mail, so a kill repeats at most that one.
  void store(const NoticeGroup& group) {
    for (const OwedNotice* owed : group) carry_on("", [&] { book_.keep(*owed); });
  }

  // The addresses are looked up on each pass, so that mending one gets the notice through.
  void tell_owner(const NoticeGroup& group) {
    const std::vector<std::string> addresses = mailer_.addresses_of(group.front()->run.user);
    const auto has_it = [](const OwedNotice& owed, const std::string& address) {
      return std::ranges::count(owed.owner_addresses, address) > 0;
    };
    for (const std::string& address : addresses) {
      const NoticeGroup due =
          those_where(group, [&](const OwedNotice& owed) { return !has_it(owed, address); });
      if (due.empty() || mailer_.send_to(address, one_notice_for(due)) != Delivery::sent) continue;
      const NoticeGroup unlogged =
          those_where(due, [](const OwedNotice& owed) { return owed.owner_addresses.empty(); });
      for (OwedNotice* owed : due) owed->owner_addresses.push_back(address);
      store(due);
      if (unlogged.empty()) continue;
      const Notice logged = one_notice_for(unlogged);
      carry_on("a notice was sent, but not logged: ",
               [&] { mailer_.log().confirm(logged.topic, logged.letter.log, wall_time()); });
    }
    for (OwedNotice* owed : group)
      owed->owner_is_told =
          std::ranges::all_of(addresses, [&](const std::string& address) { return has_it(*owed, address); });
    store(those_where(
        group, [](const OwedNotice& owed) { return owed.owner_is_told && !owed.notice.copy_to.empty(); }));
  }

  void send_copies(const NoticeGroup& group) {
    std::map<std::string, NoticeGroup> copies;
    for (OwedNotice* owed : group)
      for (const std::string& admin : std::set(owed->notice.copy_to.begin(), owed->notice.copy_to.end()))
        copies[admin].push_back(owed);
    for (const auto& [admin, due] : copies) {
      if (mailer_.send_to(admin, one_notice_for(due)) != Delivery::sent) continue;
      for (OwedNotice* owed : due) std::erase(owed->notice.copy_to, admin);
      store(due);
    }
  }

  const NoticeBook& book_;
  Mailer& mailer_;
};

}  // namespace

void send_owed_notices(const NoticeBook& book, Mailer& mailer) { NoticeSender(book, mailer).run(); }

}  // namespace crossjack::alerts
