#include "output/text/report_tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/hostlist.h"
#include "base/text.h"
#include "output/text/phrases.h"

namespace crossjack::views {
namespace {

constexpr std::size_t most_nodes = 4;
constexpr std::size_t most_steps = 4;
constexpr std::size_t most_parts = 16;

using Row = std::vector<std::string>;

std::string peak_cell(const MemoryUse& memory) {
  return (memory.upper_estimate ? "≤" : "") + cell(memory.peak_bytes, format_bytes);
}

// The items with the highest and the lowest rank, in their own order.
template <class Item>
std::vector<const Item*> extremes(std::vector<const Item*> items, std::size_t highest, std::size_t lowest,
                                  const std::function<Figure(const Item&)>& rank) {
  if (items.size() <= highest + lowest) return items;
  std::ranges::stable_sort(items, std::greater{}, [&](const Item* item) { return rank(*item); });
  items.erase(items.begin() + static_cast<std::ptrdiff_t>(highest),
              items.end() - static_cast<std::ptrdiff_t>(lowest));
  std::ranges::sort(items);
  return items;
}

template <class Item>
std::vector<const Item*> pointers_to(const std::vector<Item>& items) {
  std::vector<const Item*> pointers;
  std::ranges::transform(items, std::back_inserter(pointers), [](const Item& item) { return &item; });
  return pointers;
}

void show_omission(Screen& screen, std::size_t shown, std::size_t total, std::string_view which) {
  if (shown < total)
    screen.line({{fmt::format("These are the {} of {}; --all lists every one.", which, total), Tone::faint}});
}

Row job_row(std::string label, const Report& job) {
  if (!job.start_time) return {std::move(label), std::string(name_of(job.state))};
  return {std::move(label),
          std::string(name_of(job.state)),
          job.node_list,
          cell(job.elapsed_seconds, format_duration),
          cell(job.cpu.seconds, format_duration),
          cell(job.cpu.efficiency, format_percent),
          peak_cell(job.memory)};
}

Row job_header(const char* label) { return {label, "State", "Nodes", "Ran", "CPU time", "CPU", "Memory"}; }

}  // namespace

void show_table(Screen& screen, const std::vector<Row>& rows, std::size_t text_columns) {
  constexpr std::size_t widest_cell = 22;
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows)
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::clamp(width_of(row[i]), widths[i], widest_cell);
  screen.gap();
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i)
      line += (i > 0 ? "  " : "") + (i < text_columns ? align_left : align_right)(row[i], widths[i]);
    line.erase(line.find_last_not_of(' ') + 1);
    screen.line({{line, &row == rows.data() ? Tone::faint : Tone::plain}});
  }
}

void show_nodes(Screen& screen, const Report& job, bool all) {
  if (job.nodes.size() < 2 || !job.coverage || !job.parts.empty() || !job.runs.empty()) return;
  std::vector<const NodeReport*> measured;
  std::map<std::string, std::vector<std::string>> others;
  for (const NodeReport& node : job.nodes) {
    if (node.status == "measured") {
      measured.push_back(&node);
    } else {
      others[node.status].push_back(node.name);
    }
  }
  auto shown = all ? measured
                   : extremes<NodeReport>(measured, most_nodes / 2, most_nodes / 2,
                                          [](const NodeReport& node) { return node.cpu.efficiency; });
  const auto fullest =
      std::ranges::max_element(measured, {}, [](const NodeReport* node) { return node->memory.peak_bytes; });
  if (fullest != measured.end() && std::ranges::count(shown, *fullest) == 0)
    shown.insert(std::ranges::upper_bound(shown, *fullest), *fullest);

  std::vector<Row> rows{{"Node", "CPUs", "CPU time", "CPU", "Memory", "of", "Measured"}};
  for (const NodeReport* node : shown)
    rows.push_back({node->name, cell(node->cpu.allocated, whole), cell(node->cpu.seconds, format_duration),
                    cell(node->cpu.efficiency, format_percent), peak_cell(node->memory),
                    cell(node->memory.allocated_bytes, format_bytes), cell(node->coverage, format_percent)});
  screen.gap();
  if (!shown.empty()) show_table(screen, rows, 1);
  show_omission(screen, shown.size(), measured.size(), "busiest, idlest and fullest");
  for (const auto& [status, names] : others) {
    const std::string count = names.size() > 1 ? fmt::format(" ({} nodes)", names.size()) : "";
    const std::string list = compress_hostlist(names);
    const std::string meaning = status == "unused" ? "unused: nothing ran there" : "unknown: not measured";
    screen.paragraph({""},
                     {fmt::format("{}{}  {}", all ? list : clip(list, 38), count, meaning), Tone::warning});
  }
}

void show_gpus(Screen& screen, const Report& job, bool all) {
  constexpr std::size_t most_gpus = 8;
  const auto cards = pointers_to(job.gpu.cards);
  if (cards.size() < (all ? 1 : 2)) return;
  const auto shown = all ? cards
                         : extremes<GpuCard>(cards, most_gpus / 2, most_gpus / 2,
                                             [](const GpuCard& card) { return card.utilization; });
  std::vector<Row> rows{{"Node", "GPU", "Model", "Busy", "Memory", "of", "Energy", ""}};
  for (const GpuCard* card : shown)
    rows.push_back({card->node.empty() ? "?" : clip(card->node, 12), cell(card->minor, whole),
                    card->evidence == evidence::elimination ? "(never opened)"
                                                            : clip(gpu_name(card->model, card->slice), 18),
                    cell(card->utilization, format_percent), cell(card->memory_peak_bytes, format_bytes),
                    cell(card->memory_total_bytes, format_bytes), cell(card->watt_hours, format_energy),
                    card->shared ? "shared" : ""});
  show_table(screen, rows, 3);
  show_omission(screen, shown.size(), cards.size(), "busiest and idlest");
}

void show_steps(Screen& screen, const Report& job, bool all) {
  auto steps = pointers_to(job.steps);
  if (!all)
    std::erase_if(steps,
                  [](const StepReport* step) { return step->name == "extern" && step->cpu.seconds < 1.0; });
  if (steps.size() < (all ? 1 : 2)) return;
  const auto shown = all ? steps : extremes<StepReport>(steps, most_steps, 0, [](const StepReport& step) {
    return step.cpu.seconds;
  });
  std::vector<Row> rows{{"Step", "Program", "Nodes", "Tasks", "Ran", "CPU time", "Memory"}};
  for (const StepReport* step : shown)
    rows.push_back({step->name, step->program == step->name ? "" : step->program, cell(step->nodes, whole),
                    cell(step->tasks, whole), cell(step->elapsed_seconds, format_duration),
                    cell(step->cpu.seconds, format_duration), peak_cell(step->memory)});
  show_table(screen, rows, 2);
  show_omission(screen, shown.size(), steps.size(), "busiest steps");
}

void show_parts(Screen& screen, const Report& job, bool all) {
  if (job.parts.empty()) return;
  const auto parts = pointers_to(job.parts);
  // Those that ended badly rank lowest, so that they are among the ones shown.
  const auto rank = [](const Report& part) {
    return part.state == JobState::completed || !part.end_time ? part.cpu.efficiency.value_or(0.5) : -1;
  };
  const auto shown = all || parts.size() <= most_parts ? parts : extremes<Report>(parts, 3, 7, rank);
  std::vector<Row> rows{job_header(job.scheduler->has_job_clusters ? "Job" : "Part")};
  for (const Report* part : shown)
    rows.push_back(job_row(job.is_dag() ? part->id + " " + part->dag_node : part->id, *part));
  show_table(screen, rows, 3);
  if (shown.size() == parts.size()) return;
  show_omission(screen, shown.size(), parts.size(), "best and worst");
  std::map<std::string, int> by_state;
  for (const Report& part : job.parts) ++by_state[std::string(name_of(part.state))];
  std::vector<std::string> counts;
  counts.reserve(by_state.size());
  for (const auto& [state, count] : by_state) counts.push_back(fmt::format("{} {}", count, state));
  screen.paragraph({"In all: "}, {join(counts, ", ")});
}

void show_runs(Screen& screen, const Report& job) {
  if (job.runs.empty()) return;
  std::vector<Row> rows{job_header("Run")};
  double before = 0;
  bool is_same_run = false;
  for (const Report& run : job.runs) {
    const double count = run.run_count.value_or(1);
    const std::string number = whole(before + 1) + (count > 1 ? "-" + whole(before + count) : "");
    rows.push_back(job_row(is_same_run ? "resized" : number, run));
    is_same_run = run.state == JobState::resizing;
    if (!is_same_run) before += count;
  }
  show_table(screen, rows, 3);
}

}  // namespace crossjack::views
