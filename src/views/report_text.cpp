#include "views/report_text.h"

#include <fmt/chrono.h>

#include <algorithm>

#include "analysis/findings/rule.h"
#include "model/text.h"
#include "views/report_tables.h"

namespace crossjack::views {
namespace {

constexpr std::size_t label_width = 8;
constexpr std::size_t meter_width = 20;

Piece label(std::string_view text) { return {align_left(text, label_width), Tone::strong}; }

std::string local_time(Timestamp time) {
  return fmt::format("{:%Y-%m-%d %H:%M}", fmt::localtime(static_cast<std::time_t>(time)));
}

void show_heading(Screen& screen, const Report& job) {
  const bool is_command = job.scheduler.empty();
  const std::string title = is_command ? "Command  " : fmt::format("Job {}  ", clip(job.id, 24));
  const std::string state = clip(job.state, 20);
  const bool ended_badly = job.end_time && job.state != "COMPLETED";
  screen.line({{title, Tone::strong},
               {align_left(job.name, Screen::columns - width_of(title) - width_of(state) - 2) + "  "},
               {state, ended_badly ? Tone::bad : Tone::good}});

  std::vector<std::string> facts{job.account.empty() ? job.user
                                                     : fmt::format("{} ({})", job.user, job.account)};
  if (!is_command)
    facts.push_back(job.partition.empty() ? job.cluster
                                          : fmt::format("{}/{}", job.cluster, clip(job.partition, 16)));
  if (!job.node_list.empty())
    facts.push_back(job.node_list.size() <= 20 ? job.node_list
                                               : count_of(static_cast<double>(job.nodes.size()), "node"));
  if (job.gpu.allocated > 0.0) facts.push_back(count_of(*job.gpu.allocated, "GPU"));
  if (job.start_time) {
    facts.push_back("started " + local_time(*job.start_time));
  } else if (job.submit_time) {
    facts.push_back("submitted " + local_time(*job.submit_time));
  }
  screen.paragraph({""}, {join(facts, " · "), Tone::faint});
}

void show_verdict(Screen& screen, const Report& job) {
  Tone tone = Tone::strong;
  if (!job.findings.empty()) tone = findings::is_failure(job.findings.front()) ? Tone::bad : Tone::warning;
  screen.gap();
  screen.paragraph({""}, {job.verdict, tone});
}

void show_meter(Screen& screen, std::string_view name, Figure share, const std::string& detail) {
  if (!share) return screen.line({label(name), {detail}});
  const auto [filled, empty] = meter(*share, meter_width);
  screen.line({label(name),
               {filled, Tone::good},
               {empty, Tone::faint},
               {align_right(format_percent(*share), 5) + "  " + detail}});
}

std::string cpu_detail(const Report& job) {
  const CpuUse& cpu = job.cpu;
  const std::string cpus = cpu.allocated ? count_of(*cpu.allocated, "CPU") : "CPUs";
  if (!cpu.seconds) return fmt::format("not measured; {} allocated", cpus);
  const std::string time = format_duration(*cpu.seconds) + " of CPU time";
  if (!cpu.efficiency || !cpu.mean_busy) return fmt::format("{} on {}", time, cpus);
  if (!job.parts.empty()) return fmt::format("{} in all parts", time);
  if (job.coverage.value_or(1) < 0.98)
    return time + (job.sources.at("cpu") == source::scheduler ? "" : " as far as measured");
  return fmt::format("{:.{}f} of {} busy, {}", *cpu.mean_busy, *cpu.mean_busy < 100 ? 1 : 0, cpus, time);
}

std::string memory_detail(const MemoryUse& memory) {
  if (!memory.peak_bytes)
    return memory.allocated_bytes
               ? fmt::format("not measured; {} allocated", format_bytes(*memory.allocated_bytes))
               : "not measured";
  return fmt::format("{}{}{} at peak", memory.upper_estimate ? "at most " : "",
                     format_bytes(*memory.peak_bytes),
                     memory.allocated_bytes ? " of " + format_bytes(*memory.allocated_bytes) : "");
}

void show_meters(Screen& screen, const Report& job) {
  screen.gap();
  show_meter(screen, "CPU", job.cpu.efficiency, cpu_detail(job));
  show_meter(screen, "Memory", job.memory.efficiency, memory_detail(job.memory));
  std::vector<std::string> beside;
  if (job.memory.cache_bytes >= 16 * mebibyte)
    beside.push_back(format_bytes(*job.memory.cache_bytes) + " of page cache, which is not needed memory");
  if (job.memory.swap_bytes >= mebibyte)
    beside.push_back(format_bytes(*job.memory.swap_bytes) + " swapped out");
  if (!beside.empty()) screen.paragraph(label(""), {"plus " + join(beside, ", and "), Tone::faint});

  if (!job.elapsed_seconds) return;
  std::string time = format_duration(*job.elapsed_seconds);
  // The limit is for each run, so the runs' sum is not measured against it.
  const Figure limit = job.runs.empty() ? job.time_limit_seconds : std::nullopt;
  if (limit) time += fmt::format(" of a {} limit", format_duration(*limit));
  if (!job.runs.empty()) time += " in " + count_of(static_cast<double>(job.runs.size()), "run");
  if (job.parts.size() > 1) time += " (longest part)";
  const Figure share = ratio(job.elapsed_seconds, limit);
  show_meter(screen, "Time", share > 1.0 ? 1.0 : share, time);
  // Slurm's own count ends at its last sample.
  const bool io_is_sampled = job.sources.contains("io") && job.sources.at("io") == source::scheduler;
  if (job.io.read_bytes && job.io.write_bytes)
    screen.line({label("I/O"),
                 {fmt::format("{}{} read, {} written", io_is_sampled ? "at least " : "",
                              format_bytes(*job.io.read_bytes), format_bytes(*job.io.write_bytes))}});
}

void show_programs(Screen& screen, const Report& job) {
  constexpr std::size_t most_programs = 3;
  std::vector<std::string> busiest;
  for (const Program& program : job.programs)
    if (busiest.size() < most_programs &&
        program.cpu_seconds > std::max(0.1, 0.02 * job.cpu.seconds.value_or(0)))
      busiest.push_back(fmt::format("{} {}", program.name, format_duration(program.cpu_seconds)));
  if (!busiest.empty()) screen.line({label("Busiest"), {join(busiest, ", ")}});
}

void show_sparklines(Screen& screen, const Report& job) {
  constexpr std::size_t fewest_steps = 4;
  if (!job.timeline) return;
  const auto series = [&](const char* name) {
    const auto found = job.timeline->series.find(name);
    return found == job.timeline->series.end() ? std::vector<Figure>() : found->second;
  };
  // The scale is the allocation, so that height means the same as in the meters.
  const auto show = [&](std::string_view name, const std::vector<Figure>& values, Figure top,
                        const auto& format) {
    if (values.size() < fewest_steps) return;
    if (!top) top = std::ranges::max(values);
    if (top) screen.line({label(name), {sparkline(values, *top)}, {"  0 to " + format(*top), Tone::faint}});
  };
  auto io = series("read_bytes_per_second");
  const auto written = series("write_bytes_per_second");
  for (std::size_t i = 0; i < std::min(io.size(), written.size()); ++i) add_to(io[i], written[i]);
  Figure io_top = mebibyte;  // Less than this is noise, and should look it.
  for (const Figure& rate : io) raise_to(io_top, rate);

  screen.gap();
  show("CPU", series("cpus_busy"), job.cpu.allocated,
       [](double cpus) { return count_of(std::ceil(cpus), "CPU"); });
  show("Memory", series("memory_used_bytes"), job.memory.allocated_bytes, format_bytes);
  show("I/O", io, io_top, [](Bytes rate) { return format_bytes(rate) + "/s"; });
  const auto steps = series("cpus_busy");
  if (steps.size() < fewest_steps) return;
  const std::string length = format_duration(job.timeline->step_seconds * static_cast<double>(steps.size()));
  const std::string legend = std::ranges::count(steps, Figure()) > 0 ? "  · is not measured" : "";
  const std::string axis = "0" + align_right(length, std::max(steps.size() - 1, length.size() + 1));
  screen.line({label(""), {axis + (job.runs.empty() ? legend : "  of the last run"), Tone::faint}});
}

void show_findings(Screen& screen, const Report& job) {
  if (job.findings.empty()) return;
  screen.gap();
  screen.line({{"What to change", Tone::strong}});
  int number = 0;
  std::string hint;
  for (const Finding& finding : job.findings) {
    screen.paragraph({fmt::format("{}. ", ++number)}, {finding.message});
    for (const std::string& line : finding.fix) {
      screen.line({{"     "}, {line, Tone::strong}});
      if (line.find("--mem=") == std::string::npos) continue;
      hint = finding.rule.ends_with("-memory") ? "(--mem takes the place of any --mem-per-cpu line.)"
                                               : "(--mem keeps the memory that may have come with the other "
                                                 "CPUs. It takes the place of any --mem-per-cpu line.)";
    }
  }
  screen.paragraph({"   "}, {hint, Tone::faint});
}

std::string provenance(const Report& job) {
  if (job.scheduler.empty()) return "Measured from the command's processes.";
  if (!job.coverage) return "These figures are from sacct alone; no agent's measurements were used.";
  std::vector<std::string> from_scheduler;
  for (const auto& [figure, name] : {std::pair("cpu", "CPU time"), std::pair("memory", "memory")})
    if (job.sources.contains(figure) && job.sources.at(figure) != source::agent)
      from_scheduler.emplace_back(name);
  return fmt::format(
      "Coverage {}: {} by the node agent.{}", format_percent(*job.coverage),
      *job.coverage >= 0.999 ? "all of it was measured" : "the share that was measured",
      from_scheduler.empty() ? "" : fmt::format(" sacct fills in for {}.", join(from_scheduler, " and ")));
}

void show_notes(Screen& screen, const Report& job) {
  screen.gap();
  const auto note = [&](std::string text) { screen.paragraph({""}, {std::move(text), Tone::faint}); };
  if (job.start_time) note(provenance(job));
  if (job.memory.upper_estimate)
    note("The memory peak is an upper estimate: it adds up separate processes' peaks or pages.");
  if (job.memory.spike_may_be_missed) note("A spike in memory between two samples may have been missed.");
  for (const std::string& text : job.notes) note(text);
}

}  // namespace

std::string report_text(const Report& job, const TextOptions& options) {
  Screen screen(options.colour);
  show_heading(screen, job);
  show_verdict(screen, job);
  if (job.start_time) {
    show_meters(screen, job);
    show_programs(screen, job);
    show_sparklines(screen, job);
    show_nodes(screen, job, options.all);
    show_steps(screen, job, options.all);
  }
  show_parts(screen, job, options.all);
  show_runs(screen, job);
  show_findings(screen, job);
  show_notes(screen, job);
  return screen.text();
}

}  // namespace crossjack::views
