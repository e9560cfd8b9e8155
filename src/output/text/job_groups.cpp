#include "output/text/job_groups.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "model/json/mapping.h"
#include "output/escapes.h"
#include "output/text/phrases.h"
#include "output/text/report_tables.h"

namespace crossjack::views {
namespace {

// Programs read these by position, so new ones go at the end.
std::vector<std::pair<const char*, Figure>> figures_of(const JobGroup& group) {
  const Totals& sum = group.totals;
  return {{"jobs", group.jobs},
          {"core_hours", sum.core_hours},
          {"cpu_efficiency", sum.cpu_efficiency},
          {"gb_hours", sum.gb_hours},
          {"memory_efficiency", sum.memory_efficiency},
          {"gpu_hours", sum.gpu_hours},
          {"gpu_utilization", sum.gpu_utilization},
          {"watt_hours", sum.energy.watt_hours},
          {"estimated_watt_hours", sum.energy.estimated_watt_hours},
          {"co2_grams", sum.energy.co2_grams},
          {"charge", sum.charge.amount}};
}

// They follow the currency.
std::vector<std::pair<const char*, Figure>> waste_of(const JobGroup& group) {
  return {{"idle_core_hours", group.totals.idle_core_hours},
          {"lost_core_hours", group.totals.lost_core_hours}};
}

}  // namespace

std::string groups_text(const std::vector<JobGroup>& groups, std::string_view key, bool colour) {
  const auto any_has = [&](auto has) { return std::ranges::any_of(groups, has, &JobGroup::totals); };
  const bool has_gpus = any_has([](const Totals& sum) { return sum.gpu_hours > 0.0; });
  const bool has_prices = any_has([](const Totals& sum) { return sum.charge.amount.has_value(); });
  std::vector<std::vector<std::string>> rows{{key == "dag" ? "DAG"
                                              : key == "job_cluster"
                                                  ? "Job cluster"
                                                  : to_upper(key.substr(0, 1)).append(key.substr(1)),
                                              "Jobs", "Core-h", "CPU"}};
  if (has_gpus) rows.front().insert(rows.front().end(), {"GPU-h", "GPU"});
  const bool has_losses = any_has([](const Totals& sum) { return sum.lost_core_hours.has_value(); });
  if (has_losses) rows.front().insert(rows.front().end(), {"Idle-h", "Lost-h"});
  rows.front().insert(rows.front().end(), {"kWh", "kg CO2"});
  if (has_prices) rows.front().emplace_back("Price");
  EnergyUse all;
  for (const auto& [name, jobs, sum] : groups) {
    auto& row = rows.emplace_back(
        std::vector{clip(name.empty() ? "?" : name, 14), format_count(static_cast<std::size_t>(jobs)),
                    cell(sum.core_hours, format_amount), cell(sum.cpu_efficiency, format_percent)});
    if (has_gpus)
      row.insert(row.end(), {cell(sum.gpu_hours, format_amount),
                             sum.gpu_hours > 0.0 ? cell(sum.gpu_utilization, format_percent) : ""});
    if (has_losses)
      row.insert(row.end(),
                 {cell(sum.idle_core_hours, format_amount), cell(sum.lost_core_hours, format_amount)});
    row.insert(row.end(), {cell(ratio(sum.energy.watt_hours, 1000), format_amount),
                           cell(ratio(sum.energy.co2_grams, 1000), format_amount)});
    if (has_prices) row.push_back(sum.charge.amount ? format_money(*sum.charge.amount) : "?");
    add_energy(all, sum.energy);
  }
  Screen screen(colour);
  show_table(screen, rows, 1);
  screen.gap();
  screen.paragraph({""}, {energy_remark(all), Tone::faint});
  const auto priced = std::ranges::find_if(
      groups, [](const JobGroup& group) { return !group.totals.charge.currency.empty(); });
  if (priced != groups.end())
    screen.line({{fmt::format("Prices are in {}.", priced->totals.charge.currency), Tone::faint}});
  return screen.text();
}

std::string groups_json(const std::vector<JobGroup>& groups, const std::string& key) {
  const auto write_group = [&](JsonWriter& item, const JobGroup& group) {
    item(key, group.name);
    for (const auto& [name, figure] : figures_of(group)) item.whole(name, figure);
    item("currency", group.totals.charge.currency);
    for (const auto& [name, figure] : waste_of(group)) item.whole(name, figure);
  };
  return JsonWriter::write(JsonWriter::objects(groups, write_group)).indented();
}

std::string groups_csv(const std::vector<JobGroup>& groups, std::string_view key) {
  std::string text(key);
  for (const auto& [name, figure] : figures_of({})) text.append(",").append(name);
  text += ",currency";
  for (const auto& [name, figure] : waste_of({})) text.append(",").append(name);
  text += "\n";
  for (const JobGroup& group : groups) {
    text += csv_text(group.name);
    for (const auto& [name, figure] : figures_of(group)) text.append(",").append(csv_number(figure));
    text.append(",").append(csv_text(group.totals.charge.currency));
    for (const auto& [name, figure] : waste_of(group)) text.append(",").append(csv_number(figure));
    text += "\n";
  }
  return text;
}

}  // namespace crossjack::views
