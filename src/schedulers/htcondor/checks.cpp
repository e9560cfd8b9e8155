#include "schedulers/htcondor/checks.h"

#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/os/clock.h"
#include "base/text.h"
#include "schedulers/htcondor/guarded_attributes.h"
#include "schedulers/htcondor/schedd.h"

namespace crossjack::condor {
namespace {

// A statement for last month may be asked for on any day of this one.
void check_reach(Checkup& checkup, Schedd& schedd, Timestamp now) {
  const bool has_server = !checkup.settings.text("client.server").empty();
  const auto gap = schedd.gap_since(now - (has_server ? day : 62 * day), {.timeout = minute});
  if (gap) return checkup.failed("history", gap->text(schedd.name()), "");
  checkup.good("history", fmt::format("that of {} reaches back {}, or to its first job", schedd.name(),
                                      has_server ? "a day" : "two months"));
}

// The line for HTCondor's configuration that adds what the setting lacks. Empty if that is nothing.
std::string guarding_line(Schedd& schedd, const char* setting, std::string_view wanted) {
  std::string known = " " + to_lower(schedd.setting(setting)) + " ";
  std::ranges::replace(known, ',', ' ');
  std::string lacking;
  for (const std::string_view name : split(wanted, ' '))
    if (known.find(" " + to_lower(name) + " ") == std::string::npos) lacking += fmt::format(" {}", name);
  return lacking.empty() ? "" : fmt::format("{0} = $({0}){1}", setting, lacking);
}

void check_guards(Checkup& checkup, Schedd& schedd) {
  std::vector<std::string> lines{guarding_line(schedd, "IMMUTABLE_JOB_ATTRS", immutable_attributes),
                                 guarding_line(schedd, "PROTECTED_JOB_ATTRS", protected_attributes)};
  std::erase(lines, "");
  if (lines.empty())
    return checkup.good("job attributes",
                        fmt::format("on {}, owners cannot edit what jobs are charged by", schedd.name()));
  checkup.skipped(
      "job attributes",
      fmt::format(
          "on {}, owners can edit their jobs' accounts and times. Unless it runs grid universe jobs, add `{}` to its configuration, as share/crossjack/htcondor/50-crossjack-schedd.conf does, and run condor_reconfig",
          schedd.name(), join(lines, "` and `")));
}

void check_schedd(Checkup& checkup, const std::string& name) {
  Schedd schedd(name);
  try {
    const Timestamp now = wall_time();
    std::string gap;
    schedd.runs({.users = {std::to_string(::getuid())},
                 .period = Span{now - minute, now},
                 .timeout = minute,
                 .on_gap = [&](const std::string& reason) { gap = reason; }});
    checkup.good("HTCondor",
                 fmt::format("condor_q and condor_history answer for the schedd {}", schedd.name()));
    if (gap.empty()) {
      check_reach(checkup, schedd, now);
    } else {
      checkup.failed("history", gap, "");
    }
    check_guards(checkup, schedd);
  } catch (const Error& error) {
    checkup.failed(
        "HTCondor", error.what(),
        "put HTCondor's commands on PATH, and check that the schedd runs and that this host may read from it");
  }
}

void check_epochs(Checkup& checkup) {
  if (config_value("JOB_EPOCH_HISTORY").empty()) {
    checkup.skipped("epochs",
                    "JOB_EPOCH_HISTORY is not set, so a restarted job's earlier runs are known only in sum");
  } else {
    checkup.good("epochs", "each run of a restarted job is on record");
  }
}

}  // namespace

void check(Checkup& checkup) {
  const std::string daemons = to_upper(config_value("DAEMON_LIST"));
  const bool has_schedd = daemons.find("SCHEDD") != std::string::npos;
  const auto named = checkup.settings.list("server.schedds");
  for (const std::string& name : named) check_schedd(checkup, to_lower(name));
  if (named.empty() && (has_schedd || daemons.empty() || !config_value("SCHEDD_HOST").empty())) {
    check_schedd(checkup, "");
  } else if (named.empty()) {
    checkup.skipped("HTCondor", "this host has no schedd; -M names one, and so does server.schedds");
  }
  if (has_schedd) check_epochs(checkup);
  if (daemons.find("STARTD") != std::string::npos && config_value("BASE_CGROUP").empty())
    checkup.broken("slots", "BASE_CGROUP is empty, so jobs have no cgroups for an agent to measure",
                   "set BASE_CGROUP = htcondor on the execute nodes, and restart HTCondor there");
}

}  // namespace crossjack::condor
