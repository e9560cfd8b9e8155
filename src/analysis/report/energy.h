#pragma once

#include "analysis/report/coverage.h"
#include "model/carbon.h"
#include "model/power_model.h"
#include "model/report.h"

namespace crossjack {

struct Prices {
  Figure core_hour;
  Figure gpu_hour;
  Figure kwh;
  std::string currency;
};

// How a site turns what jobs held and used into energy, CO2 and money.
struct Tariff {
  PowerModel model;
  std::map<std::string, double> cpu_watts;  // Both by "PARTITION" or "CLUSTER/PARTITION".
  std::map<std::string, double> gpu_watts;
  double pue = 1;
  CarbonIntensity carbon{world_intensity()};
  Prices prices;

  [[nodiscard]] PowerModel model_for(const std::string& cluster, const std::string& partition) const;
  // By the model alone.
  [[nodiscard]] EnergyUse estimate(const PowerModel& power, const Holding& held, Span when) const;
  // Unknown where there are no prices.
  [[nodiscard]] Charge charge(const Holding& held, Figure watt_hours) const;
};

// Sets the energy and the charge of a report that has its other figures. Meters count as far as they go, and
// the model fills in the rest.
void take_energy(Report& report, const Run& record, const RunCoverage& coverage, Seconds running,
                 const Tariff& tariff);

void add_energy(EnergyUse& sum, const EnergyUse& term);

}  // namespace crossjack
