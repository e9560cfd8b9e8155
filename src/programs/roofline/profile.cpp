#include "programs/roofline/profile.h"

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "base/os/files.h"
#include "base/os/host.h"
#include "base/os/log.h"
#include "base/os/progress.h"
#include "base/os/subprocess.h"
#include "base/text.h"
#include "collect/roofline/callgrind.h"
#include "collect/roofline/papi_counter.h"
#include "collect/roofline/program_run.h"
#include "programs/roofline/roofs.h"

namespace crossjack::roofline {
namespace {

constexpr std::size_t most_regions = 20;
constexpr std::size_t most_functions = 5;
constexpr Seconds timeout_under_valgrind = 30;

class Scratch {
 public:
  Scratch() : path_(environment("TMPDIR").value_or("/tmp") + "/crossjack-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) throw Error("cannot make {}: {}", path_, errno_text());
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

RooflinePoint point_of(std::string name, const char* kind, const Counts& counts, Seconds seconds,
                       Seconds cpu_seconds) {
  return {.name = std::move(name),
          .kind = kind,
          .flops = counts.flops,
          .bytes = counts.bytes,
          .seconds = seconds,
          .cpus_busy = ratio(cpu_seconds, seconds),
          .single_share = ratio(counts.single_flops, counts.flops),
          .vector_share = ratio(counts.vector_flops, counts.flops),
          .arithmetic_share = ratio(counts.arithmetic_instructions, counts.instructions)};
}

void add_longest(Roofline& roofline, std::vector<RooflinePoint> points, std::size_t most) {
  std::ranges::stable_sort(points, std::greater{}, &RooflinePoint::seconds);
  points.resize(std::min(points.size(), most));
  roofline.points.insert(roofline.points.end(), points.begin(), points.end());
}

void add_regions(Roofline& roofline, const std::map<std::string, Region>& timed,
                 std::map<std::string, Region> counted) {
  std::vector<RooflinePoint> points;
  for (const auto& [name, region] : timed) {
    if (counted[name].calls != region.calls) {
      roofline.notes.push_back(
          fmt::format("The region '{}' is left out: its calls in the two runs do not match.", name));
      continue;
    }
    points.push_back(point_of(name, "region", counted[name].counts, region.seconds, region.cpu_seconds));
    points.back().calls = region.calls;
  }
  add_longest(roofline, std::move(points), most_regions);
}

// A region that only waits for other processes has none of their counts, and would get the verdict.
void drop_waiting_regions(Roofline& roofline, const Simulation& simulation) {
  if (simulation.unmarked_flops <= 0.5 * simulation.whole.flops) return;
  const auto waits = [&](const RooflinePoint& point) {
    return point.kind == "region" && point.flops < 0.01 * simulation.unmarked_flops;
  };
  for (const RooflinePoint& point : roofline.points)
    if (waits(point))
      roofline.notes.push_back(fmt::format(
          "The region '{}' is left out: the arithmetic is in other processes. Mark it there.", point.name));
  std::erase_if(roofline.points, waits);
}

void add_functions(Roofline& roofline, const Simulation& simulation, Seconds cpu_seconds) {
  constexpr Seconds enough_samples = 0.01;
  std::vector<RooflinePoint> points;
  for (const auto& [name, function] : simulation.functions)
    if (function.counts.flops > 0.01 * simulation.whole.flops &&
        function.cpu_seconds >= std::max(enough_samples, 0.02 * cpu_seconds))
      points.push_back(
          point_of(name, "function", function.counts, function.cpu_seconds, function.cpu_seconds));
  if (!points.empty()) roofline.notes.emplace_back("A function's time is its own CPU time, from samples.");
  add_longest(roofline, std::move(points), most_functions);
}

void require_success(const ProgramRun& run) {
  if (run.wait_status != 0)
    throw Error("the command ended {}, so it has no roofline", how_it_ended(run.wait_status));
}

void count_with_papi(Roofline& roofline, const ProfileRequest& request, const PapiCounter& counter) {
  const Scratch scratch;
  const Counts before = counter.read();
  const ProgramRun run = run_marked(
      request.command, scratch.path() + "/marks", [&] { return counter.read(); }, [](Seconds) {});
  require_success(run);
  Counts whole = counter.read();
  whole.add(before, -1);
  if (std::isnan(whole.flops)) throw Error("PAPI's counters cannot be read; try --method valgrind");
  // Some virtual machines offer counters that never move.
  if (whole.flops == 0 && whole.bytes == 0)
    throw Error("PAPI's counters stayed at zero; try --method valgrind");
  roofline.method = "papi";
  roofline.points.push_back(
      point_of(join(request.command, " "), "program", whole, run.seconds, run.cpu_seconds));
  const auto regions = regions_in(run.marks, false);
  add_regions(roofline, regions, regions);
  const EventSet& set = counter.events();
  for (RooflinePoint& point : roofline.points) {
    if (!set.tells_precision) point.single_share.reset();
    if (!set.tells_width) point.vector_share.reset();
  }
  std::vector<std::string> names;
  for (const Event& event : set.events)
    names.push_back(event.name.substr(0, set.pmus.empty() ? std::string::npos : event.name.find(':')));
  names.erase(std::unique(names.begin(), names.end()), names.end());
  roofline.notes.push_back(fmt::format("Counted through PAPI: {}.", join(names, ", ")));
  if (counter.takes_turns())
    roofline.notes.emplace_back("The events took turns on the counters, so the counts are estimates.");
  if (!set.tells_precision)
    roofline.notes.emplace_back(
        "They do not tell the precision, which is taken as double unless the rate is beyond that.");
}

// The second run's output would only repeat the first's. Its input is the same file again, or else empty.
ProgramRun run_under_valgrind(const ProfileRequest& request, const Scratch& scratch, const Cache& cache,
                              off_t input_at) {
  const bool has_input = input_at >= 0 && ::lseek(STDIN_FILENO, input_at, SEEK_SET) >= 0;
  const std::string errors = scratch.path() + "/errors";
  std::vector<std::string> command{
      "/bin/sh", "-c", fmt::format(R"(exec "$@" >/dev/null 2>"$0" {})", has_input ? "" : "</dev/null"),
      errors};
  for (const auto& words : {callgrind_command(scratch.path(), cache), request.command})
    command.insert(command.end(), words.begin(), words.end());
  ProgramRun run = run_marked(
      command, scratch.path() + "/marks-again", [] { return Counts(); },
      [](Seconds taken) {
        show_progress(std::nullopt, "counting under Valgrind for " + format_duration(std::round(taken)));
      },
      timeout_under_valgrind);
  clear_progress();
  if (run.wait_status == 0) return run;
  if (run.wait_status == SIGINT || run.wait_status == SIGTERM) require_success(run);
  const std::string said(trim(Dir(scratch.path()).read("errors").value_or("")));
  if (said.find("Illegal ") != std::string::npos || said.find("unhandled instruction") != std::string::npos ||
      run.wait_status % 128 == SIGILL)
    throw Error(
        "it has instructions that Valgrind lacks, such as AVX-512 or SVE; for counting, build it with -march=x86-64-v3 or -march=armv8-a");
  throw Error("under Valgrind the command ended {}{}. Its last words: {}", how_it_ended(run.wait_status),
              has_input ? "" : ", with no input; give that from a file",
              said.substr(said.rfind('\n') + 1, 200));
}

// Marks get the counts that Valgrind saved at them, if those are as many.
std::vector<Mark> with_counts(std::vector<Mark> marks, const Simulation& simulation) {
  std::map<pid_t, std::size_t> seen;
  for (Mark& mark : marks) {
    const auto saved = simulation.marks.find(mark.pid);
    if (saved == simulation.marks.end() || seen[mark.pid] == saved->second.size()) return {};
    mark.counts = saved->second[seen[mark.pid]++];
  }
  for (const auto& [pid, count] : seen)
    if (count != simulation.marks.at(pid).size()) return {};
  return marks;
}

void count_with_valgrind(Roofline& roofline, const ProfileRequest& request, const Processor& processor) {
  const Scratch scratch;
  const Cache& cache = processor.caches.back();
  const off_t input_at = ::lseek(STDIN_FILENO, 0, SEEK_CUR);
  std::optional<TimeSampler> sampler(processor.cpus);
  const ProgramRun timed = run_marked(
      request.command, scratch.path() + "/marks", [] { return Counts(); },
      [&](Seconds) { sampler->drain(); });
  require_success(timed);
  sampler->drain();
  auto times = sampler->times();
  sampler.reset();
  log("that took {}; now it runs again, to be counted", format_duration(timed.seconds));

  const ProgramRun counted = run_under_valgrind(request, scratch, cache, input_at);
  const Simulation simulation = read_callgrind(scratch.path(), cache, std::move(times));
  roofline.method = "valgrind";
  roofline.notes.push_back(fmt::format(
      "Counted under Valgrind, and timed in a run of its own, so both must do the same work. Its bytes are an estimate, from a simulated cache of {}.",
      format_bytes(static_cast<double>(cache.bytes))));
  roofline.points.push_back(
      point_of(join(request.command, " "), "program", simulation.whole, timed.seconds, timed.cpu_seconds));
  add_regions(roofline, regions_in(timed.marks, true),
              regions_in(with_counts(counted.marks, simulation), true));
  drop_waiting_regions(roofline, simulation);
  if (roofline.points.size() == 1) add_functions(roofline, simulation, timed.cpu_seconds);
  if (const Figure share = ratio(simulation.undecoded_instructions, simulation.whole.instructions);
      share > 0.02)
    roofline.notes.push_back(fmt::format(
        "{} of its instructions could not be decoded, as with code that is compiled at run time. Their FLOPs are missing.",
        format_percent(share.value_or(0))));
}

void require_valgrind(const ProfileRequest& request, const std::string& papi_problem) {
  std::vector<std::string> causes;
  if (request.may_use_papi)
    causes.push_back(fmt::format(
        "PAPI cannot count ({}). It needs its library, kernel.perf_event_paranoid at 2 or less, a libpfm4 that knows this processor and, in a virtual machine, the host's counters passed through",
        papi_problem));
  try {
    if (request.may_use_valgrind)
      return static_cast<void>(output_of({.arguments = {"valgrind", "--tool=callgrind", "--version"}}));
  } catch (const Error& error) {
    causes.push_back(fmt::format("{}; with it, no counters are needed", error.what()));
  }
  throw Error("{}", join(causes, ". And "));
}

}  // namespace

Roofline profile(const ProfileRequest& request) {
  const Processor processor = this_processor();
  std::optional<PapiCounter> counter;
  std::string papi_problem;
  try {
    if (request.may_use_papi && !request.command.empty()) counter.emplace(request.event_sets);
  } catch (const Error& error) {
    papi_problem = error.what();
  }
  if (!counter && !request.command.empty()) {
    require_valgrind(request, papi_problem);
    log("{}the command will run twice: once to be timed, and once under Valgrind, 20 to 200 times more slowly",
        request.may_use_papi ? "there are no hardware counters here, so " : "");
  }
  Roofline roofline{
      .subject = "cpu", .machine = processor.model, .roofs = roofs_of(processor, request.measure_anew)};
  if (request.command.empty()) return roofline;
  if (counter) {
    count_with_papi(roofline, request, *counter);
  } else {
    count_with_valgrind(roofline, request, processor);
  }
  for (RooflinePoint& point : roofline.points) choose_roofs(point, roofline.roofs);
  judge(roofline);
  return roofline;
}

}  // namespace crossjack::roofline
