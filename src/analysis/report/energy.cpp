#include "analysis/report/energy.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/report/gpu_use.h"
#include "analysis/report/node_metering.h"
#include "model/gpu_models.h"

namespace crossjack {
namespace {

struct Joules {
  double metered = 0;
  double estimated = 0;
};

// A command was given nothing, so what it used stands for what it held.
Holding holding_of(const Report& job, Seconds running) {
  const bool is_command = job.is_command();
  const double cpus = is_command ? job.cpu.requested.value_or(std::max(1.0, job.cpu.mean_busy.value_or(0)))
                                 : job.cpu.allocated.value_or(0);
  const Bytes memory = job.memory.allocated_bytes.value_or(job.memory.peak_bytes.value_or(0));
  const Seconds gpu_seconds = job.gpu.allocated.value_or(0) * running;
  return {cpus * running,
          job.coverage.value_or(1) < 1 && job.cpu.efficiency ? Figure(*job.cpu.efficiency * cpus * running)
                                                             : job.cpu.seconds,
          memory / gibibyte * running, gpu_seconds, product(job.gpu.utilization, gpu_seconds)};
}

Joules gpu_joules(const Report& job, std::string_view type, Seconds running, const PowerModel& model,
                  const Metering& metering) {
  const auto by_model = [&](Seconds seconds, Figure busy) {
    return model.gpu_joules({.gpu_seconds = seconds, .busy_gpu_seconds = product(busy, seconds)});
  };
  Joules joules;
  for (const GpuCard& card : job.gpu.cards) {
    const double metered = card.watt_hours.value_or(0) * hour;
    const Seconds missing = std::max(0.0, running - card.metered_seconds);
    joules.metered += metered;
    // A command holds a card only once it uses it. What a card's own meter missed, the node's has counted.
    const bool waited_unopened = card.evidence == evidence::process || card.evidence == evidence::elimination;
    if (job.is_command() || (metering.includes_gpus && !waited_unopened)) continue;
    joules.estimated += card.metered_seconds >= missing && !waited_unopened
                            ? missing * ratio(metered, card.metered_seconds).value_or(0)
                            : by_model(missing * share_of_card(card.model, card.slice),
                                       waited_unopened && card.watt_hours ? 0 : card.utilization);
  }
  const double unseen =
      std::max(0.0, job.gpu.allocated.value_or(0) - static_cast<double>(job.gpu.cards.size()));
  joules.estimated += by_model(
      unseen * share_of_card(type, type) * running * (metering.includes_gpus ? 1 - metering.share : 1),
      job.gpu.utilization);
  return joules;
}

void name_method(EnergyUse& energy) {
  constexpr double trifle = 0.02;
  const double estimated =
      ratio(energy.estimated_watt_hours, energy.watt_hours).value_or(energy.meters.empty() ? 1 : 0);
  const bool only_gpus = std::ranges::all_of(energy.meters, is_gpu_meter);
  energy.method = estimated > 1 - 1e-9 ? "model" : estimated < trifle && !only_gpus ? "meter" : "mixed";
}

// Each stretch weighs as much as the power that the job drew in it.
void add_co2(EnergyUse& energy, const CarbonIntensity& carbon, Span span, const std::optional<Chart>& chart) {
  auto [grams, from_series] = carbon.over(span);
  if (from_series > 0 && chart && chart->series.contains("power_watts")) {
    const std::vector<Figure>& watts = chart->series.at("power_watts");
    Figure sum;
    Figure weights;
    for (std::size_t i = 0; i < watts.size(); ++i) {
      const Timestamp from = chart->start_time + chart->step_seconds * static_cast<double>(i);
      add_to(sum, product(watts[i], carbon.over({from, from + chart->step_seconds}).grams_per_kwh));
      add_to(weights, watts[i]);
    }
    if (std::ranges::count(watts, Figure()) <= 1) grams = ratio(sum, weights).value_or(grams);
  }
  energy.co2_grams_per_kwh = grams;
  energy.co2_grams = product(energy.watt_hours, grams / 1000);
  energy.co2_source = from_series > 0.999 ? "by the hour"
                      : from_series > 0   ? "by the hour, and in part " + carbon.source
                                          : carbon.source;
}

EnergyUse energy_of(Joules host, std::optional<Joules> gpus, double pue) {
  const Joules gpu = gpus.value_or(Joules{});
  const double scale = pue / hour;
  EnergyUse energy{.watt_hours = (host.metered + host.estimated + gpu.metered + gpu.estimated) * scale,
                   .estimated_watt_hours = (host.estimated + gpu.estimated) * scale,
                   .pue = pue};
  if (gpus) energy.gpu_watt_hours = (gpu.metered + gpu.estimated) * scale;
  return energy;
}

}  // namespace

PowerModel Tariff::model_for(const std::string& cluster, const std::string& partition) const {
  PowerModel own = model;
  if (cpu_watts.empty() && gpu_watts.empty()) return own;
  for (const std::string& key : {partition, fmt::format("{}/{}", cluster, partition)}) {
    if (cpu_watts.contains(key)) own.cpu_watts = cpu_watts.at(key);
    if (gpu_watts.contains(key)) own.gpu_watts = gpu_watts.at(key);
  }
  return own;
}

EnergyUse Tariff::estimate(const PowerModel& power, const Holding& held, Span when) const {
  EnergyUse energy = energy_of({0, power.host_joules(held)}, Joules{0, power.gpu_joules(held)}, pue);
  name_method(energy);
  add_co2(energy, carbon, when, std::nullopt);
  return energy;
}

Charge Tariff::charge(const Holding& held, Figure watt_hours) const {
  Charge sum;
  add_to(sum.amount, product(prices.core_hour, held.cpu_seconds / hour));
  add_to(sum.amount, product(prices.gpu_hour, held.gpu_seconds / hour));
  add_to(sum.amount, product(prices.kwh, ratio(watt_hours, 1000)));
  if (sum.amount) sum.currency = prices.currency;
  return sum;
}

void take_energy(Report& report, const Run& record, const RunCoverage& coverage, Seconds running,
                 const Tariff& tariff) {
  if (!report.elapsed_seconds || !report.cpu.allocated) return;
  const PowerModel model = tariff.model_for(report.cluster, report.partition);
  Holding held = holding_of(report, running);
  Metering metering = metering_of(report, coverage);
  const Joules host{
      metering.joules,
      metering.share > 0.9999 ? 0 : (1 - metering.share) * model.host_joules(held, metering.rated_cpu_watts)};
  const Joules gpus = gpu_joules(report, record.gpu_type, running, model, metering);
  // A node's meter does not tell its GPUs apart.
  const bool gpus_are_apart = gpus.metered > 0 || (report.gpu.allocated > 0.0 && !metering.includes_gpus);
  report.energy = energy_of({host.metered, host.estimated + (gpus_are_apart ? 0 : gpus.estimated)},
                            gpus_are_apart ? std::optional(gpus) : std::nullopt, tariff.pue);
  report.energy.meters = std::move(metering.meters);
  name_method(report.energy);
  add_co2(report.energy, tariff.carbon, record.undated ? Span{} : coverage.span, report.timeline);
  if (report.is_command()) return;
  held.gpu_seconds = gpus_held(record, report).value_or(0) * running;
  report.charge = tariff.charge(held, report.energy.watt_hours);
}

void add_energy(EnergyUse& sum, const EnergyUse& term) {
  if (!term.watt_hours) return;
  for (const auto figure : {&EnergyUse::watt_hours, &EnergyUse::co2_grams, &EnergyUse::gpu_watt_hours,
                            &EnergyUse::estimated_watt_hours})
    add_to(sum.*figure, term.*figure);
  add_meter_names(sum.meters, term.meters);
  name_method(sum);
  sum.pue = term.pue;
  sum.co2_grams_per_kwh =
      sum.watt_hours > 0.0 ? ratio(product(sum.co2_grams, 1000), sum.watt_hours) : term.co2_grams_per_kwh;
  if (sum.co2_source.empty()) sum.co2_source = term.co2_source;
  if (sum.co2_source == term.co2_source) return;
  const auto is_from_job = [](const EnergyUse& use) {
    return use.co2_source == EnergyUse::from_job || use.co2_source == EnergyUse::partly_from_job;
  };
  sum.co2_source = is_from_job(sum) || is_from_job(term) ? EnergyUse::partly_from_job : "in part by the hour";
}

}  // namespace crossjack
