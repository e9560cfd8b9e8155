#include "programs/cli/job_mail.h"

#include <thread>

#include "base/os/clock.h"
#include "base/os/host.h"
#include "base/os/subprocess.h"
#include "base/text.h"
#include "model/job_id.h"
#include "output/html/report_html.h"
#include "output/mail/mail.h"
#include "output/text/report_text.h"
#include "programs/cli/job_source.h"
#include "schedulers/scheduler.h"

namespace crossjack {
namespace {

// Slurm's subjects start with "Slurm Job_id=47", "Slurm Array Task Job_id=40_7" or "Slurm Array Summary
// Job_id=40_*".
std::string id_in(std::string_view subject) {
  constexpr std::string_view mark = "Job_id=";
  const auto at = subject.find(mark);
  if (at == std::string_view::npos) return environment("SLURM_JOB_ID").value_or("");
  const auto id = word_at(subject.substr(at + mark.size()), 0);
  return std::string(id.ends_with("_*") ? id.substr(0, id.size() - 2) : id);
}

// Accounting lags behind the mail, and an unused node reports that it was idle only with its next message.
bool is_final(const Report& job, Timestamp now) {
  constexpr Seconds steps_follow = 3;
  return job.end_time && now > *job.end_time + steps_follow && job.coverage.value_or(1) >= 0.995;
}

}  // namespace

JobMail::JobMail(std::string subject, std::string_view recipients)
    : subject_(std::move(subject)),
      recipients_(views::checked_recipients(recipients)),
      id_(id_in(subject_)) {}

bool JobMail::is_about_an_end() const {
  const auto type = environment("SLURM_JOB_MAIL_TYPE");
  if (type) return !id_.empty() && (type == "Ended" || type == "Failed");
  // Slurm 20.11 names the event only in the subject, after the job's name.
  const auto event = [&](std::string_view word) { return subject_.rfind(word) + 1; };
  return !id_.empty() && std::max(event(" Ended"), event(" Failed")) >
                             std::max({event(" Began"), event(" Requeued"), event(" Reached")});
}

Report JobMail::final_report(const Settings& settings) const {
  const Reporter reporter(settings);
  const auto cluster = environment("SLURM_CLUSTER_NAME");
  const auto source = live_source(settings, reporter, cluster ? checked_cluster_name(*cluster) : "");
  const std::string id = checked_job_id(id_);
  const Seconds deadline = uptime() + settings.number("mail.patience");
  for (auto pause = std::chrono::seconds(2);; pause = std::min(2 * pause, std::chrono::seconds(16))) {
    try {
      Report report = source->report(id, views::Detail::summary);
      if (is_final(report, wall_time()) || uptime() > deadline) return report;
    } catch (const Error&) {
      if (uptime() > deadline) throw;
    }
    std::this_thread::sleep_for(
        std::min<std::chrono::duration<double>>(pause, std::chrono::duration<double>(deadline - uptime())));
  }
}

void JobMail::send(const Settings& settings) const {
  const auto cluster = environment("SLURM_CLUSTER_NAME");
  views::Mail mail{settings.text("mail.from"), recipients_, cluster ? *cluster + " " + subject_ : subject_,
                   printable(subject_) + "\n"};
  if (is_about_an_end()) {
    try {
      const Report report = final_report(settings);
      mail.text = views::report_text(report, {});
      mail.html = views::report_html(report);
    } catch (const Error& error) {
      mail.text += fmt::format("\nThere is no report on this job: {}.\n", printable(error.what()));
    }
  }
  Invocation sendmail{.arguments = {settings.text("mail.sendmail"), "-oi", "--"},
                      .input = views::mail_message(mail)};
  sendmail.arguments.insert(sendmail.arguments.end(), recipients_.begin(), recipients_.end());
  output_of(sendmail);
}

}  // namespace crossjack
