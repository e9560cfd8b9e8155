#include "programs/cli/doctor/doctor.h"

#include "base/error.h"
#include "base/text.h"
#include "programs/common/site/reporter.h"
#include "schedulers/scheduler.h"

namespace crossjack::doctor {

std::vector<Check> check_all(const std::string& root, const Settings::Flags& flags) {
  Settings settings;
  Visit visit{{settings}, root};
  try {
    settings = Settings::load(flags);
    const Reporter reporter(settings);
    visit.scheduler = &choose_scheduler(settings.text("client.scheduler"));
    visit.good("settings", "they are valid");
  } catch (const Error& error) {
    visit.failed("settings", error.what(), "correct that line; docs/reference.md lists every setting");
    return visit.checks;
  }
  visit.scheduler->check(visit);
  // Other systems are not asked about jobs in slots.
  const bool has_other_sources = !visit.scheduler->dialect().has_slots;
  for (const auto check : {check_cgroups, check_key_file, check_spool, check_server, check_redis})
    check(visit);
  if (has_other_sources) check_prometheus(visit);
  check_carbon(visit);
  if (has_other_sources) check_ldms(visit);
  return visit.checks;
}

}  // namespace crossjack::doctor
