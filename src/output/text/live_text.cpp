#include "output/text/live_text.h"

#include <algorithm>

#include "base/calendar_time.h"
#include "base/text.h"
#include "output/text/phrases.h"
#include "output/text/screen.h"

namespace crossjack::views {
namespace {

constexpr std::size_t most_list_warnings = 3;

struct LiveRow {
  std::vector<std::string> cells;
  Tone tone = Tone::plain;
};

std::string load(double cpus) { return fmt::format("{:.{}f}", cpus, cpus < 99.95 ? 1 : 0); }

// "1.5G": tables have no room for more.
std::string short_bytes(Bytes bytes) {
  const std::string text = format_bytes(bytes);
  const auto space = text.find(' ');
  return text.substr(0, space) + (bytes < 999.5 ? "" : text.substr(space + 1, 1));
}

void add_use(LiveRow& row, const LiveUse& use) {
  row.cells.insert(row.cells.end(), {cell(use.cpus_busy, load) + "/" + cell(use.cpus, whole),
                                     cell(use.memory_used_bytes, short_bytes) + "/" +
                                         cell(use.memory_limit_bytes, short_bytes)});
}

void add_io(LiveRow& row, const LiveUse& use) {
  row.cells.insert(row.cells.end(), {cell(use.read_bytes_per_second, short_bytes),
                                     cell(use.write_bytes_per_second, short_bytes)});
}

// The first `text_columns` are set to the left, and the last of those gives way if the table is too wide.
void show_table(Screen& screen, const std::vector<LiveRow>& rows, std::size_t text_columns,
                std::size_t most_rows) {
  constexpr std::size_t widest_text = 20;
  const std::size_t shown = rows.size() <= most_rows ? rows.size() : std::max<std::size_t>(most_rows, 3) - 1;
  std::vector<std::size_t> widths(rows.front().cells.size());
  std::size_t total = 0;
  for (std::size_t i = 0; i < widths.size(); ++i) {
    for (std::size_t row = 0; row < shown; ++row)
      widths[i] = std::clamp(width_of(rows[row].cells[i]), widths[i], widest_text);
    total += widths[i] + (i > 0 ? 2 : 0);
  }
  std::size_t& name = widths[text_columns - 1];
  if (total > Screen::columns)
    name -= std::min(name - std::min<std::size_t>(name, 4), total - Screen::columns);
  screen.gap();
  for (std::size_t row = 0; row < shown; ++row) {
    std::string line;
    for (std::size_t i = 0; i < widths.size(); ++i)
      line +=
          (i > 0 ? "  " : "") + (i < text_columns ? align_left : align_right)(rows[row].cells[i], widths[i]);
    screen.line({{line, row == 0 ? Tone::strong : rows[row].tone}});
  }
  if (shown < rows.size())
    screen.line({{fmt::format("and {} more; --once lists all", rows.size() - shown), Tone::faint}});
}

std::size_t rows_left(const Screen& screen, std::size_t rows) {
  return rows - std::min(rows, static_cast<std::size_t>(std::ranges::count(screen.text(), '\n')) + 1);
}

void show_totals(Screen& screen, const LiveUse& use) {
  const auto show = [&](std::string_view name, Figure part, Figure all, std::string (*format)(double),
                        std::string_view unit) {
    const Figure share = ratio(part, all);
    const auto [filled, empty] = meter(share.value_or(0), 20);
    screen.line(
        {{align_left(name, 8), Tone::strong},
         {filled, Tone::good},
         {empty, Tone::faint},
         {align_right(cell(share, format_percent), 5) +
          fmt::format("  {} of {}{}", cell(part, format), cell(all, unit.empty() ? format : whole), unit)}});
  };
  show("CPU", use.cpus_busy, use.cpus, load, " busy");
  show("Memory", use.memory_used_bytes, use.memory_limit_bytes, format_bytes, "");
  if (use.gpus > 0.0) show("GPU", use.gpus_busy, use.gpus, load, " busy");
  if (use.gpu_memory_used_bytes)
    show("GPU mem", use.gpu_memory_used_bytes, use.gpu_memory_total_bytes, format_bytes, "");
  if (use.power_watts)
    screen.line({{align_left("Power", 8), Tone::strong},
                 {fmt::format("{} W, and {} so far{}", format_amount(*use.power_watts),
                              cell(ratio(use.energy_joules, hour), format_energy),
                              !use.power_is_estimate ? ""
                              : use.gpus_busy        ? " (in part an estimate)"
                                                     : " (estimate)")}});
}

std::string gpu_load(const LiveUse& use) {
  return use.gpus > 0.0 ? cell(use.gpus_busy, load) + "/" + cell(use.gpus, whole) : "";
}

std::vector<LiveRow> gpu_rows(const LiveJob& job) {
  std::vector<LiveRow> rows{{{"Node", "GPU", "Model", "Busy", "Memory", "Watts", "°C", ""}}};
  for (const LiveNode& node : job.nodes)
    for (const LiveGpu& card : node.cards)
      rows.push_back(
          {{node.name, cell(card.minor, whole), gpu_name(card.model, card.slice),
            cell(card.utilization, format_percent),
            cell(card.memory_used_bytes, short_bytes) + "/" + cell(card.memory_total_bytes, short_bytes),
            cell(card.power_watts, whole), cell(card.temperature_celsius, whole),
            card.shared ? "shared" : ""},
           node.status == "stale"    ? Tone::faint
           : card.utilization == 0.0 ? Tone::warning
                                     : Tone::plain});
  return rows;
}

std::string clock_time(Timestamp time) { return fmt::format("{:%H:%M:%S}", local_calendar(time)); }

std::vector<LiveRow> node_rows(const LiveJob& job, Timestamp now) {
  std::vector<LiveRow> rows{
      {{"Node", "CPUs", "Memory", "Run", "Wait", "Sleep", "Read/s", "Write/s", "Sample"}}};
  for (const LiveNode& node : job.nodes) {
    const bool silent = node.status == "stale" || node.status == "unknown";
    LiveRow& row = rows.emplace_back(LiveRow{{node.name}, silent ? Tone::warning : Tone::plain});
    add_use(row, node);
    for (const Figure threads : {node.threads_running, node.threads_blocked, node.threads_sleeping})
      row.cells.push_back(cell(threads, whole));
    add_io(row, node);
    const std::string age =
        node.sample_time ? format_duration(std::round(std::max(0.0, now - *node.sample_time))) : "";
    row.cells.push_back(node.status == "live"    ? age + " ago"
                        : node.status == "stale" ? "STALE " + age
                                                 : node.status);
  }
  return rows;
}

void show_job(Screen& screen, const LiveJob& job, Timestamp now, std::size_t rows) {
  const std::string title = fmt::format("Job {}  ", job.id);
  screen.line({{title, Tone::strong},
               {align_left(job.name, Screen::columns - std::min<std::size_t>(width_of(title), 40) - 10)},
               {"  " + clock_time(now), Tone::faint}});
  std::vector<std::string> facts{
      job.user, std::string(name_of(job.state)), count_of(job.node_count.value_or(0), "node"),
      cell(job.elapsed_seconds, format_duration) +
          (job.time_limit_seconds ? " of " + format_duration(*job.time_limit_seconds) : "")};
  std::erase(facts, "");
  screen.line({{join(facts, " · "), Tone::faint}});
  screen.gap();
  show_totals(screen, job);
  for (const std::string& warning : job.warnings)
    screen.paragraph({"! ", Tone::bad}, {warning, Tone::warning});

  std::vector<LiveRow> processes{
      {{"Node", "Step", "State", "Program", "PID", "Threads", "CPUs", "Resident"}}};
  for (const auto& [node, process] : busiest_first(job))
    processes.push_back({{node->name, process->step, process->state, process->name,
                          std::to_string(process->pid), std::to_string(process->threads),
                          cell(process->cpus_busy, load), short_bytes(process->resident_bytes)},
                         node->status == "stale" ? Tone::faint : Tone::plain});
  // Where not all nodes fit, those in trouble come first.
  auto nodes = node_rows(job, now);
  const std::size_t room = rows_left(screen, rows);
  const auto gpus = gpu_rows(job);
  const std::size_t for_gpus = gpus.size() > 1 ? std::min(room / 3, gpus.size()) : 0;
  const std::size_t for_nodes = room - for_gpus - std::min((room - for_gpus) / 2, processes.size() + 2);
  if (nodes.size() > for_nodes)
    std::stable_partition(nodes.begin() + 1, nodes.end(),
                          [](const LiveRow& row) { return row.tone == Tone::warning; });
  show_table(screen, nodes, 1, for_nodes);
  if (gpus.size() > 1) show_table(screen, gpus, 3, for_gpus);
  if (processes.size() == 1) return;
  const bool has_more = job.process_count > static_cast<double>(processes.size() - 1);
  show_table(screen, processes, 4,
             rows_left(screen, rows) - (has_more ? std::min<std::size_t>(1, rows_left(screen, rows)) : 0));
  if (has_more)
    screen.line(
        {{fmt::format("These are the busiest of {:.0f}; --pids lists all.", job.process_count.value_or(0)),
          Tone::faint}});
}

std::vector<LiveRow> list_rows(const LiveView& view) {
  const bool has_gpus = std::ranges::any_of(view.jobs, [](const LiveJob& job) { return job.gpus > 0.0; });
  std::vector<LiveRow> rows;
  if (!view.groups.empty()) rows.push_back({{"Name", "Jobs", "CPUs", "Memory", "Read/s", "Write/s"}});
  for (const LiveGroup& group : view.groups) {
    LiveRow& row = rows.emplace_back(
        LiveRow{{group.name, cell(group.jobs, whole)}, group.cpus_busy ? Tone::plain : Tone::warning});
    add_use(row, group);
    add_io(row, group);
    if (has_gpus) row.cells.push_back(gpu_load(group));
    row.cells.push_back(cell(group.power_watts, whole));
  }
  if (rows.empty()) rows.push_back({{"Job", "User", "Name", "Ran", "Nodes", "CPUs", "Memory"}});
  if (has_gpus) rows.front().cells.emplace_back("GPUs");
  rows.front().cells.emplace_back(view.groups.empty() ? "" : "Watts");
  if (!view.groups.empty()) return rows;
  for (const LiveJob& job : view.jobs) {
    LiveRow& row =
        rows.emplace_back(LiveRow{{job.id, clip(job.user, 10), job.name,
                                   cell(job.elapsed_seconds, format_duration), cell(job.node_count, whole)},
                                  job.warnings.empty() ? Tone::plain : Tone::warning});
    add_use(row, job);
    if (has_gpus) row.cells.push_back(gpu_load(job));
    row.cells.emplace_back(job.silent_nodes > 0.0             ? "STALE"
                           : job.out_of_memory_in_seconds     ? "OOM?"
                           : job.state == JobState::suspended ? "susp."
                                                              : "");
  }
  return rows;
}

void show_list(Screen& screen, const LiveView& view, std::size_t rows) {
  const std::string title = view.jobs.empty()
                                ? "No job is running."
                                : count_of(static_cast<double>(view.jobs.size()), "running job");
  screen.line({{align_left(title, Screen::columns - 8), Tone::strong}, {clock_time(view.time), Tone::faint}});
  if (view.jobs.empty()) return;
  LiveUse total;
  for (const LiveJob& job : view.jobs) total += job;
  screen.gap();
  show_totals(screen, total);
  std::size_t warned = 0;
  for (const LiveJob& job : view.jobs)
    if (!job.warnings.empty() && ++warned <= most_list_warnings)
      screen.paragraph({"! ", Tone::bad}, {job.id + ": " + job.warnings.front(), Tone::warning});
  show_table(screen, list_rows(view), view.groups.empty() ? 3 : 1, rows_left(screen, rows));
}

}  // namespace

std::string live_text(const LiveView& view, const LiveTextOptions& options) {
  Screen screen(options.colour);
  for (const std::string& note : view.notes) screen.paragraph({""}, {note, Tone::warning});
  if (view.jobs.size() == 1 && !view.jobs.front().nodes.empty() && view.groups.empty()) {
    show_job(screen, view.jobs.front(), view.time, options.rows);
  } else {
    show_list(screen, view, options.rows);
  }
  return screen.text();
}

}  // namespace crossjack::views
