#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "base/os/files.h"
#include "base/os/host.h"
#include "base/os/log.h"
#include "programs/cli/job_mail.h"
#include "programs/cli/main/commands.h"

namespace crossjack {
namespace {

// slurmctld holds a thread for each MailProg until its output closes, and then kills its process group.
// Returns false in the process that slurmctld waits for, once the other is out of its reach.
bool detach() {
  const pid_t child = ::fork();
  if (child < 0) return true;
  if (child > 0) {
    ::waitpid(child, nullptr, 0);
    return false;
  }
  ::setsid();
  if (::fork() > 0) ::_exit(0);
  const Fd nowhere = open_file("/dev/null", O_RDWR);
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::dup2(nowhere.get(), descriptor);
  log_to_syslog_too();
  return true;
}

// A fault in the file must not cost users their mail.
Settings settings_or_defaults() {
  try {
    return Settings::load({});
  } catch (const Error& error) {
    log_line(error.what());
    return {};
  }
}

}  // namespace

int mail_command(const MailArguments& arguments) {
  const JobMail mail(arguments.subject, join(arguments.recipients, ","));
  const Settings settings = settings_or_defaults();
  if (!environment("PATH")) ::setenv("PATH", settings.text("mail.path").c_str(), 1);
  if (arguments.foreground || !mail.is_about_an_end() || detach()) mail.send(settings);
  return 0;
}

}  // namespace crossjack
