#include "sacct.h"

#include <ctime>
#include <map>

#include "base/os/terminal.h"
#include "base/text.h"

namespace crossjack {
namespace {

constexpr const char* sacct_columns =
    "JobID|JobIDRaw|Cluster|User|UID|Account|Partition|QOS|JobName|SubmitLine|WorkDir|ExitCode|Submit|"
    "Eligible|"
    "Start|End|ElapsedRaw|TimelimitRaw|NNodes|NCPUS|ReqCPUS|NTasks|NodeList|ReqMem|AllocTRES|TotalCPU|"
    "UserCPU|"
    "SystemCPU|MaxRSS|TRESUsageInMax|TRESUsageInTot|TRESUsageOutTot|State\n";

std::string clock_text(std::uint64_t seconds) {
  return fmt::format("{}-{:02}:{:02}:{:02}", seconds / 86400, seconds / 3600 % 24, seconds / 60 % 60,
                     seconds % 60);
}

// The cells from TotalCPU to TRESUsageOutTot, which Slurm has only once a step has ended.
std::string usage_cells(std::uint64_t noise, std::uint64_t cpu_seconds, bool is_step) {
  if (cpu_seconds == 0) return "00:00:00|00:00:00|00:00:00||||";
  const std::uint64_t user = cpu_seconds - noise % (cpu_seconds / 10 + 1);
  const std::string times =
      fmt::format("{}|{}|{}", clock_text(cpu_seconds), clock_text(user), clock_text(cpu_seconds - user));
  if (!is_step) return times + "||||";
  const std::uint64_t memory = cpu_seconds * (4000 + noise % 1000) * 4;
  const std::uint64_t moved = cpu_seconds * (1'000'000 + noise % 999'983);
  return fmt::format("{0}|{1}|fs/disk={2},mem={1}|fs/disk={2},mem={1}|fs/disk={3}", times, memory, moved,
                     moved / 3);
}

std::string rows_of(const Schedule& schedule, std::int64_t job, Timestamp now, bool with_steps) {
  const bool has_ended = schedule.end_of(job) <= now;
  const std::int64_t id = Schedule::id_of(job);
  const std::uint32_t uid = Schedule::uid_of(job);
  const std::uint64_t noise = static_cast<std::uint64_t>(job) * 0x9e3779b97f4a7c15 >> 32;
  const auto start = std::llround(schedule.started_at());
  const auto end = std::llround(has_ended ? schedule.end_of(job) : now);
  const std::string times =
      fmt::format("{}|{}|{}", start, has_ended ? std::to_string(end) : "Unknown", end - start);
  const std::string node = schedule.node_of(job);
  const char* state = has_ended ? "COMPLETED" : "RUNNING";
  const std::uint64_t cpu = has_ended ? 340'000 + noise % 10'000 : 0;
  std::string rows = fmt::format(
      "{0}|{0}|bench|u{1}|{1}|project{2}|cpu|normal|solve-{3}|sbatch "
      "solve.sh|/home/u{1}/runs|0:0|{4}|{4}|{5}|2880|1|"
      "{6}|{6}||{7}|32G|billing={6},cpu={6},mem=32G,node=1|{8}|{9}\n",
      id, uid, uid % 50, noise % 1000, start - 86400 + job % 86400, times, cpus_of_a_job, node,
      usage_cells(noise, with_steps ? 2 * cpu : 0, false), state);
  if (!with_steps) return rows;
  for (const std::string_view step : {"batch", "extern", "0"})
    rows += fmt::format(
        "{0}.{1}|{0}.{1}|bench|||project{2}|||{3}|||0:0|{4}|{4}|{5}||1|{6}|{6}|1|{7}||"
        "cpu={6},mem=32G,node=1|{8}|{9}\n",
        id, step, uid % 50, step == "0" ? "python3" : step, start, times, cpus_of_a_job, node,
        usage_cells(noise / step.size(), step == "extern" ? 0 : cpu, true), state);
  return rows;
}

Timestamp time_in_utc(const std::string& text) {
  std::tm parts{};
  return ::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts) == nullptr
             ? 0
             : static_cast<Timestamp>(::timegm(&parts));
}

}  // namespace

void print_sacct(const Schedule& schedule, Timestamp now, std::span<const std::string> options) {
  std::map<std::string, std::string> given;
  for (std::string_view option : options) {
    const std::string name(take_until(option, '='));
    given[name] = option;
  }
  const std::string delimiter = given.contains("--helpformat") ? " " : given["--delimiter"];
  std::string text;
  const auto put = [&](std::string_view rows) {
    for (const char letter : rows) letter == '|' ? text += delimiter : text += letter;
    if (text.size() > 65536) print(std::exchange(text, {}));
  };
  put(sacct_columns);
  const std::int64_t ended = schedule.ended_by(now);
  const std::int64_t known = std::min(schedule.jobs, ended + schedule.running());
  // Each step lasts as long as its job, so no window that shows a job hides a step.
  const bool with_steps = !given.contains("--allocations");
  if (given.contains("--jobs")) {
    for (const std::string_view id : split(given["--jobs"], ','))
      if (const auto job = to_number<std::int64_t>(id).value_or(0) - Schedule::first_id;
          job >= 0 && job < known)
        put(rows_of(schedule, job, now, with_steps));
  } else if (given.contains("--starttime")) {
    const Timestamp until = time_in_utc(given["--endtime"]);
    const std::int64_t end =
        given.contains("--state") ? std::min(ended, schedule.ended_by(until + 0.5)) : known;
    for (auto job = std::min(ended, schedule.ended_by(time_in_utc(given["--starttime"]) - 0.5)); job < end;
         ++job)
      put(rows_of(schedule, job, now, with_steps));
  }
  print(text);
}

}  // namespace crossjack
