#include "base/calendar_time.h"
#include "base/error.h"
#include "base/os/clock.h"
#include "output/text/phrases.h"
#include "programs/cli/doctor/doctor.h"
#include "programs/common/site/site_tariff.h"
#include "sources/ldms/samples.h"

namespace crossjack::doctor {

void check_carbon(Visit& visit) {
  if (visit.settings.text("carbon.file").empty() && visit.settings.text("carbon.url").empty()) return;
  try {
    const SiteTariff tariff(visit.settings);
    tariff.refresh();
    const auto series = tariff.current()->carbon.series;
    if (!series) throw Error("the series is empty");
    visit.good("CO2", fmt::format("there are figures from {} to {}", local_minute(series->begin()->first),
                                  local_minute(series->rbegin()->first)));
  } catch (const Error& error) {
    visit.failed("CO2", error.what(), "see docs/admins/energy.md for the forms that are read");
  }
}

void check_ldms(Visit& visit) {
  for (const std::string& path : visit.settings.list("ldms.paths")) {
    try {
      ldms::read_path(path, {{wall_time(), wall_time()}}, [](const ldms::NodeSample& /*sample*/) {});
      visit.good("LDMS", fmt::format("{} can be read", path));
    } catch (const Error& error) {
      visit.failed("LDMS", error.what(),
                   "name only store_csv's directory, or files of `ldms_ls -l`, in ldms.paths");
    }
  }
}

}  // namespace crossjack::doctor
