#include "programs/cli/doctor/doctor.h"

#include "base/error.h"
#include "base/text.h"
#include "programs/common/site/reporter.h"
#include "schedulers/scheduler.h"

namespace crossjack::doctor {

void Visit::failed(std::string link, std::string_view message, std::string_view otherwise) {
  const auto cause = take_until(message, ';');
  broken(std::move(link), std::string(cause), std::string(message.empty() ? otherwise : trim(message)));
}

std::vector<Check> check_all(const std::string& root, const Settings::Flags& flags) {
  Settings settings;
  Visit visit{settings, slurm::Conf::local(), root};
  try {
    settings = Settings::load(flags);
    const Reporter reporter(settings);
    visit.on_condor = choose_scheduler(settings.text("client.scheduler")) == Scheduler::condor;
    visit.good("settings", "they are valid");
  } catch (const Error& error) {
    visit.failed("settings", error.what(), "correct that line; docs/reference.md lists every setting");
    return visit.checks;
  }
  if (visit.on_condor) {
    for (const auto check :
         {check_condor, check_cgroups, check_key_file, check_spool, check_server, check_redis, check_carbon})
      check(visit);
    return visit.checks;
  }
  for (const auto check :
       {check_slurm, check_gpu_accounting, check_cgroups, check_key_file, check_spool, check_sacct,
        check_server, check_redis, check_prometheus, check_carbon, check_ldms})
    check(visit);
  return visit.checks;
}

}  // namespace crossjack::doctor
