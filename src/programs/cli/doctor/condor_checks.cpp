#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/os/clock.h"
#include "base/text.h"
#include "programs/cli/doctor/doctor.h"
#include "schedulers/htcondor/guarded_attributes.h"
#include "schedulers/htcondor/schedd.h"

namespace crossjack::doctor {
namespace {

// A statement for last month may be asked for on any day of this one.
void check_reach(Visit& visit, condor::Schedd& schedd, Timestamp now) {
  const bool has_server = !visit.settings.text("client.server").empty();
  const auto gap = schedd.gap_since(now - (has_server ? day : 62 * day), {.timeout = minute});
  if (gap) return visit.failed("history", gap->text(schedd.name()), "");
  visit.good("history", fmt::format("that of {} reaches back {}, or to its first job", schedd.name(),
                                    has_server ? "a day" : "two months"));
}

// The line for HTCondor's configuration that adds what the setting lacks. Empty if that is nothing.
std::string guarding_line(condor::Schedd& schedd, const char* setting, std::string_view wanted) {
  std::string known = " " + to_lower(schedd.setting(setting)) + " ";
  std::ranges::replace(known, ',', ' ');
  std::string lacking;
  for (const std::string_view name : split(wanted, ' '))
    if (known.find(" " + to_lower(name) + " ") == std::string::npos) lacking += fmt::format(" {}", name);
  return lacking.empty() ? "" : fmt::format("{0} = $({0}){1}", setting, lacking);
}

void check_guards(Visit& visit, condor::Schedd& schedd) {
  std::vector<std::string> lines{guarding_line(schedd, "IMMUTABLE_JOB_ATTRS", condor::immutable_attributes),
                                 guarding_line(schedd, "PROTECTED_JOB_ATTRS", condor::protected_attributes)};
  std::erase(lines, "");
  if (lines.empty())
    return visit.good("job attributes",
                      fmt::format("on {}, owners cannot edit what jobs are charged by", schedd.name()));
  visit.skipped(
      "job attributes",
      fmt::format(
          "on {}, owners can edit their jobs' accounts and times. Unless it runs grid universe jobs, add `{}` to its configuration, as share/crossjack/htcondor/50-crossjack-schedd.conf does, and run condor_reconfig",
          schedd.name(), join(lines, "` and `")));
}

void check_schedd(Visit& visit, const std::string& name) {
  condor::Schedd schedd(name);
  try {
    const Timestamp now = wall_time();
    std::string gap;
    schedd.runs({.users = {std::to_string(::getuid())},
                 .period = Span{now - minute, now},
                 .timeout = minute,
                 .on_gap = [&](const std::string& reason) { gap = reason; }});
    visit.good("HTCondor",
               fmt::format("condor_q and condor_history answer for the schedd {}", schedd.name()));
    if (gap.empty()) {
      check_reach(visit, schedd, now);
    } else {
      visit.failed("history", gap, "");
    }
    check_guards(visit, schedd);
  } catch (const Error& error) {
    visit.failed(
        "HTCondor", error.what(),
        "put HTCondor's commands on PATH, and check that the schedd runs and that this host may read from it");
  }
}

void check_epochs(Visit& visit) {
  if (condor::config_value("JOB_EPOCH_HISTORY").empty()) {
    visit.skipped("epochs",
                  "JOB_EPOCH_HISTORY is not set, so a restarted job's earlier runs are known only in sum");
  } else {
    visit.good("epochs", "each run of a restarted job is on record");
  }
}

}  // namespace

void check_condor(Visit& visit) {
  const std::string daemons = to_upper(condor::config_value("DAEMON_LIST"));
  const bool has_schedd = daemons.find("SCHEDD") != std::string::npos;
  const auto named = visit.settings.list("server.schedds");
  for (const std::string& name : named) check_schedd(visit, to_lower(name));
  if (named.empty() && (has_schedd || daemons.empty() || !condor::config_value("SCHEDD_HOST").empty())) {
    check_schedd(visit, "");
  } else if (named.empty()) {
    visit.skipped("HTCondor", "this host has no schedd; -M names one, and so does server.schedds");
  }
  if (has_schedd) check_epochs(visit);
  if (daemons.find("STARTD") != std::string::npos && condor::config_value("BASE_CGROUP").empty())
    visit.broken("slots", "BASE_CGROUP is empty, so jobs have no cgroups for an agent to measure",
                 "set BASE_CGROUP = htcondor on the execute nodes, and restart HTCondor there");
}

}  // namespace crossjack::doctor
