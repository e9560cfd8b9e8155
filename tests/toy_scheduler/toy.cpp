// A third scheduler, in the manner of PBS, which shows what adding one takes.

#include <algorithm>

#include "base/error.h"
#include "base/os/clock.h"
#include "base/os/subprocess.h"
#include "base/text.h"
#include "schedulers/scheduler.h"

namespace crossjack::toy {
namespace {

Fix word_fix(const Finding& finding, const Request& /*shown*/, const Report& /*job*/) {
  const Request& request = finding.request;
  Fix fix;
  if (const Figure cpus = request.cpus()) fix.lines.push_back(fmt::format("#TOY -l ncpus={:.0f}", *cpus));
  if (request.memory_bytes) fix.lines.push_back("#TOY -l mem=" + memory_value(*request.memory_bytes));
  if (request.time_seconds)
    fix.lines.push_back(fmt::format("#TOY -l walltime={:.0f}", *request.time_seconds));
  return fix;
}

constinit const Dialect dialect{.name = "toy",
                                .title = "Toy",
                                .has_partitions = true,
                                .plans_by_time_limit = true,
                                .terms = {.submit_command = "toysub",
                                          .accounting = "toystat",
                                          .record_commands = "toystat",
                                          .memory_option = "-l mem"},
                                .word_fix = word_fix};

// `toystat` prints a line for each job that has completed:
// ID USER NAME START END LIMIT CPUS BYTES CPU_SECONDS PEAK_BYTES
Run run_in(std::string_view line) {
  Run run{.scheduler = &dialect, .cluster = "playground", .partition = "workq", .state = JobState::completed};
  run.id = run.raw_id = take_word(line);
  run.user = take_word(line);
  run.name = take_word(line);
  for (const auto figure : {&Run::started_at, &Run::ended_at, &Run::time_limit_seconds, &Run::cpus,
                            &Run::memory_bytes, &Run::cpu_seconds, &Run::memory_peak_bytes})
    run.*figure = to_number<double>(take_word(line));
  if (!run.started_at || !run.ended_at) throw Error("toystat has no times for job {}", run.id);
  run.submitted_at = *run.started_at;
  run.elapsed_seconds = *run.ended_at - *run.started_at;
  run.recorded_at = wall_time();
  run.nodes = 1;
  run.gpus = 0;
  return run;
}

class ToyRecords final : public RecordSource {
 public:
  // Those who ask choose from the answer, so it may have more jobs than the query names.
  void each_run(const JobQuery& /*query*/, const OnRun& on_run) override {
    const std::string answer = output_of({{"toystat"}});
    for (const auto line : split(trim(answer), '\n')) on_run(run_in(line));
  }
};

class Toy final : public Scheduler {
 public:
  [[nodiscard]] const Dialect& dialect() const override { return toy::dialect; }
  [[nodiscard]] bool is_installed() const override { return is_on_path("toystat"); }

  // "1234.server"
  [[nodiscard]] std::optional<std::string> parse_id(std::string_view text) const override {
    return text.ends_with(".server") && all_digits(text.substr(0, text.rfind('.')))
               ? std::optional(std::string(text))
               : std::nullopt;
  }

  [[nodiscard]] std::unique_ptr<RecordSource> records() const override {
    return std::make_unique<ToyRecords>();
  }
};

const Toy scheduler;

// The one line. For a scheduler in src/schedulers/, it is an item of the list in scheduler.cpp.
[[maybe_unused]] const bool is_added = add_scheduler(scheduler);

}  // namespace
}  // namespace crossjack::toy
