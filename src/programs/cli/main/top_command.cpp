#include <unistd.h>

#include <csignal>

#include "base/os/clock.h"
#include "base/os/full_screen.h"
#include "base/os/terminal.h"
#include "model/json/live_json.h"
#include "output/text/live_text.h"
#include "programs/cli/live_client.h"
#include "programs/cli/main/commands.h"
#include "schedulers/scheduler.h"

namespace crossjack {
namespace {

// Returns whether the key changed the question.
bool obey(char key, LiveDetail& detail) {
  using By = LiveDetail::By;
  if (key == 'p') detail.all_processes = !detail.all_processes;
  if (key == 'j' || key == 'u' || key == 'n')
    detail.by = key == 'j' ? By::job : key == 'u' ? By::user : By::node;
  return std::string_view("pjun").find(key) != std::string_view::npos;
}

void watch(LiveClient& client, LiveClient::Question question, LiveView view, Seconds interval) {
  const char* const keys = question.id.empty() ? "q quit   j by job   u by user   n by node"
                                               : "q quit   p all or busiest processes";
  FullScreen screen;
  for (Seconds due = uptime() + interval;;) {
    FullScreen::show(views::live_text(view, {wants_colour(STDOUT_FILENO), FullScreen::rows() - 1}), keys);
    const auto key = screen.wait_for_key(due - uptime());
    if (key == FullScreen::quit) return;
    if (!(key && obey(*key, question.detail)) && uptime() < due) continue;
    try {
      view = client.view(question);
    } catch (const Error& error) {
      view.notes = {fmt::format("This is no longer current: {}.", error.what())};
    }
    due = uptime() + interval;
  }
}

}  // namespace

int top_command(const TopArguments& arguments, const Settings& settings) {
  const Seconds interval = arguments.interval.empty() ? 2 : to_number<double>(arguments.interval).value_or(0);
  if (interval < 0.5 || interval > hour) throw UsageError("--interval must be from 0.5 to 3600 seconds");
  if (arguments.pids && arguments.id.empty()) throw UsageError("--pids needs a job's id");
  const LiveClient::Question question{
      arguments.cluster.empty() ? "" : checked_cluster_name(arguments.cluster),
      arguments.id.empty() ? "" : checked_job_id(arguments.id),
      arguments.user,
      arguments.all_users,
      {LiveDetail::parse_by(to_lower(arguments.by)), arguments.pids}};
  LiveClient client(settings, hint_from_id(question.id));
  LiveView view = client.view(question);
  if (arguments.json) {
    print(views::live_view_json(view));
  } else if (arguments.once || !FullScreen::is_possible()) {
    print(views::live_text(view, {wants_colour(STDOUT_FILENO)}));
  } else {
    std::signal(SIGPIPE, SIG_IGN);  // Redis may go away between two questions.
    watch(client, question, std::move(view), interval);
  }
  return 0;
}

}  // namespace crossjack
