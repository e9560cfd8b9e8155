#include "output/text/job_list_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "output/text/job_columns.h"
#include "output/text/phrases.h"
#include "output/text/screen.h"

namespace crossjack::views {
namespace {

constexpr std::size_t most_waste = 3;

struct Column {
  std::string_view title;
  std::function<Piece(const Report&)> cell;
  std::size_t widest;
  bool is_text = false;
  std::size_t width = 0;
};

Piece figure(const Report& job, Figure value, std::string (*format)(double)) {
  return value ? Piece{format(*value)} : Piece{job.start_time ? "?" : "", Tone::faint};
}

// It stands out where a finding asks for another amount.
Piece share(const Report& job, Figure value, Figure Request::*advised) {
  Piece piece = figure(job, value, format_percent);
  if (value && job.coverage.value_or(1) < 0.98 && advised != &Request::time_seconds)
    piece.text.insert(0, "~");
  if (std::ranges::any_of(job.findings,
                          [&](const Finding& each) { return (each.request.*advised).has_value(); }))
    piece.tone = Tone::warning;
  return piece;
}

std::vector<Column> columns_for(std::span<const Report> jobs) {
  const auto varies = [&](std::string Report::*field) {
    return std::ranges::any_of(jobs, [&](J job) { return job.*field != jobs.front().*field; });
  };
  const bool clusters = varies(&Report::cluster);
  std::vector<Column> columns{
      {"Job", [=](J job) { return Piece{(clusters ? job.cluster + "/" : "") + job.id}; }, 60, true}};
  if (varies(&Report::user)) columns.push_back({"User", [](J job) { return Piece{job.user}; }, 12, true});
  columns.insert(columns.end(),
                 {{"Name", [](J job) { return Piece{job.name}; }, 40, true},
                  {"State",
                   [](J job) {
                     return Piece{
                         job.state == JobState::out_of_memory ? "OOM" : std::string(name_of(job.state)),
                         ended_badly(job) ? Tone::bad : Tone::plain};
                   },
                   9, true},
                  {"Ran", [](J job) { return figure(job, job.elapsed_seconds, format_duration); }, 8},
                  {"CPUs", [](J job) { return figure(job, job.cpu.allocated, whole); }, 6},
                  {"CPU", [](J job) { return share(job, job.cpu.efficiency, &Request::cpus_per_task); }, 5},
                  {"Mem", [](J job) { return share(job, job.memory.efficiency, &Request::memory_bytes); }, 5},
                  {"Time",
                   [](J job) {
                     return !job.scheduler->plans_by_time_limit && !job.time_limit_seconds
                                ? Piece{}
                                : share(job, time_efficiency(job), &Request::time_seconds);
                   },
                   4}});
  if (std::ranges::any_of(jobs, [](J job) { return job.gpu.utilization.has_value(); }))
    columns.push_back({"GPU",
                       [](J job) {
                         return job.gpu.allocated > 0.0 ? figure(job, job.gpu.utilization, format_percent)
                                                        : Piece{};
                       },
                       4});
  columns.push_back({"Idle", [](J job) { return figure(job, idle_core_hours(job), format_amount); }, 9});
  return columns;
}

// Returns the gap between columns. Only the name gives way: a cut id is of no use, so rows may run over.
std::string fit(std::vector<Column>& columns, std::span<const Report> jobs) {
  constexpr std::size_t narrowest_name = 4;
  constexpr std::size_t fair_name = 14;
  std::size_t others = 0;
  for (Column& column : columns) {
    column.width = column.title.size();
    for (const Report& job : jobs)
      column.width = std::clamp(width_of(column.cell(job).text), column.width, column.widest);
    if (column.title != "Name") others += column.width;
  }
  Column& name = *std::ranges::find(columns, "Name", &Column::title);
  const std::size_t gaps = columns.size() - 1;
  const std::size_t gap = others + 2 * gaps + std::min(name.width, fair_name) <= Screen::columns ? 2 : 1;
  name.width = std::clamp(Screen::columns - std::min(Screen::columns, others + gap * gaps), narrowest_name,
                          name.width);
  return gap == 2 ? "  " : " ";
}

void show_table(Screen& screen, std::span<const Report> jobs) {
  auto columns = columns_for(jobs);
  const std::string gap = fit(columns, jobs);
  const auto show_row = [&](const std::function<Piece(const Column&)>& cell) {
    std::vector<Piece> pieces;
    for (const Column& column : columns) {
      Piece& piece = pieces.emplace_back(cell(column));
      piece.text = (pieces.size() > 1 ? gap : "") +
                   (column.is_text ? align_left : align_right)(piece.text, column.width);
    }
    screen.line(pieces, std::string::npos);
  };
  show_row([](const Column& column) { return Piece{std::string(column.title), Tone::strong}; });
  for (const Report& job : jobs) show_row([&](const Column& column) { return column.cell(job); });
  screen.line(
      {{"Shares are of the allocation. Idle is in core-hours. ? unmeasured, ~ in part.", Tone::faint}});
}

std::string untimed_note(const Totals& totals) {
  const Dialect& scheduler = *totals.scheduler_of_untimed;
  std::string note = fmt::format("The hours of {} are left out, since no running time is on record.",
                                 count_of(static_cast<double>(totals.untimed), "job"));
  if (scheduler.can_lose_ends)
    note += fmt::format(" An admin finds jobs whose end {} missed with `{}`.", scheduler.title,
                        scheduler.terms.runaway_command);
  return note;
}

void show_totals(Screen& screen, const Totals& totals, std::size_t listed) {
  std::size_t count = 0;
  std::vector<std::string> states;
  for (const auto& [state, jobs] : totals.states) {
    count += jobs;
    states.push_back(fmt::format("{} {}", format_count(jobs), state.empty() ? "of unknown state" : state));
  }
  const auto label = [](std::string_view text) { return Piece{align_left(text, 8), Tone::strong}; };
  screen.gap();
  screen.paragraph(label("Jobs"), {fmt::format("{}{}: {}", format_count(count),
                                               listed < count ? fmt::format(" ({} listed)", listed) : "",
                                               join(states, ", "))});
  const auto show = [&](std::string_view name, Figure amount, std::string_view unit, Figure used,
                        std::string_view how) {
    if (amount > 0.0)
      screen.paragraph(label(name), {fmt::format("{} {}, {}", format_amount(*amount), unit,
                                                 used ? fmt::format("{} {}", format_percent(*used), how)
                                                      : "not measured")});
  };
  show("CPU", totals.core_hours, "core-hours", totals.cpu_efficiency,
       totals.unmeasured == 0
           ? "busy"
           : fmt::format("busy ({} not measured)", count_of(static_cast<double>(totals.unmeasured), "job")));
  show("Memory", totals.gb_hours, "GB-hours", totals.memory_efficiency, "used at peak");
  show("GPU", totals.gpu_hours, "GPU-hours", totals.gpu_utilization, "busy");
  if (totals.untimed > 0) screen.paragraph(label("Unknown"), {untimed_note(totals)});
  if (totals.lost_core_hours > 0.0)
    screen.paragraph(label("Lost"), {fmt::format("{} core-hours in runs that were evicted, held or retried",
                                                 format_amount(*totals.lost_core_hours))});
  if (totals.energy.watt_hours) screen.paragraph(label("Energy"), {energy_phrase(totals.energy)});
  screen.paragraph(label(""), {energy_remark(totals.energy), Tone::faint});
  if (totals.charge.amount) screen.paragraph(label("Price"), {charge_phrase(totals.charge)});
}

void show_waste(Screen& screen, const std::vector<Waste>& all) {
  if (all.empty()) return;
  const bool users =
      std::ranges::any_of(all, [&](const Waste& waste) { return waste.user != all.front().user; });
  screen.gap();
  screen.line({{"Largest waste", Tone::strong}});
  int number = 0;
  for (const Waste& waste : std::span(all).first(std::min(all.size(), most_waste))) {
    const std::string cost = cost_phrase(waste.cost);
    screen.paragraph(
        {fmt::format("{}. ", ++number)},
        {fmt::format("{}{}{} in {}{}{}.", waste.rule, cost.empty() ? "" : ": ", cost,
                     count_of(waste.jobs, "job"), waste.name.empty() ? "" : " named " + clip(waste.name, 30),
                     users ? ", of " + waste.user : "")});
    screen.paragraph({"   "}, {fmt::format("Job {}: {}", waste.id, waste.headline), Tone::faint});
  }
  screen.paragraph(
      {""}, {"For the fix: `crossjack job ID`, or `crossjack advise ID` to fit all its runs.", Tone::faint});
}

}  // namespace

std::string job_list_text(std::span<const Report> jobs, const Totals& totals, bool colour) {
  Screen screen(colour);
  show_table(screen, jobs);
  show_totals(screen, totals, jobs.size());
  show_waste(screen, totals.waste);
  return screen.text();
}

}  // namespace crossjack::views
