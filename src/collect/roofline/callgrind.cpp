#include "collect/roofline/callgrind.h"

#include <algorithm>
#include <bit>
#include <fstream>

#include "base/error.h"
#include "base/text.h"
#include "collect/roofline/instructions.h"

namespace crossjack::roofline {
namespace {

constexpr std::string_view dump_prefix = "counts.";
constexpr std::size_t longest_events = 256;

// The format is in Valgrind's manual, "Callgrind Format Specification".
class DumpReader {
 public:
  DumpReader(double line_bytes, std::map<Place, Seconds> times)
      : line_bytes_(line_bytes), times_(std::move(times)) {}

  // Returns its counts, and whether it was written at a mark.
  std::pair<Counts, bool> read(const std::string& path) {
    std::ifstream file(path);
    Counts sum;
    bool at_mark = false;
    bool is_of_a_call = false;  // Then the next line has all that the called function did.
    bool is_whole = false;
    for (std::string text; std::getline(file, text);) {
      const std::string_view line = text;
      if (line.starts_with("0x")) {
        if (!std::exchange(is_of_a_call, false)) sum.add(take_cost(line));
      } else if (line.starts_with("calls=")) {
        is_of_a_call = true;
      } else if (const auto object = after_prefix(line, "ob=")) {
        object_ = objects_.try_emplace(std::string(*object), std::string(*object)).first;
      } else if (const auto function = after_prefix(line, "fn=")) {
        function_ = &simulation.functions[std::string(function->substr(0, function->find('\'')))];
      } else if (const auto events = after_prefix(line, "events: ")) {
        events_.clear();
        for (const auto event : split(events->substr(0, longest_events), ' ')) events_.emplace_back(event);
      } else {
        at_mark |= line.starts_with("desc: Trigger:") && line.ends_with(marking_function);
        is_whole |= line.starts_with("totals:");
      }
    }
    if (!is_whole)
      throw Error("Valgrind's counts are cut short: a process was killed or left running, or TMPDIR is full");
    return {sum, at_mark};
  }

  Simulation simulation;

 private:
  Counts take_cost(std::string_view line) {
    const auto hex = take_word(line).substr(2);
    std::uint64_t address = 0;
    std::from_chars(hex.data(), hex.data() + hex.size(), address, 16);
    double executions = 0;
    Counts cost;
    for (const std::string& event : events_) {
      const double count = static_cast<double>(to_number<std::uint64_t>(take_word(line)).value_or(0));
      if (event == "Ir") executions = count;
      if (event == "DLmr" || event == "DLmw") cost.bytes += count * line_bytes_;
    }
    if (object_ == objects_.end() || function_ == nullptr) return cost;
    if (const auto& instruction = object_->second.at(address)) {
      cost.add(instruction->counts, executions);
      if (const auto time = times_.extract({object_->first, instruction->offset}))
        function_->cpu_seconds += time.mapped();
    } else {
      cost.instructions = executions;
      simulation.undecoded_instructions += executions;
    }
    function_->counts.add(cost);
    return cost;
  }

  double line_bytes_;
  std::map<Place, Seconds> times_;  // Those that no function has taken yet.
  std::vector<std::string> events_;
  std::map<std::string, ObjectCode> objects_;
  std::map<std::string, ObjectCode>::iterator object_ = objects_.end();
  Function* function_ = nullptr;
};

}  // namespace

std::vector<std::string> callgrind_command(const std::string& directory, const Cache& last_cache) {
  // The number of sets must be a power of two, so the number of ways makes up the size.
  const std::size_t lines = last_cache.bytes / last_cache.line_bytes;
  const std::size_t sets = std::max<std::size_t>(1, std::bit_floor(lines / 16));
  const std::size_t ways = lines / sets;
  return {"valgrind", "--tool=callgrind", "--quiet", "--vgdb=no", "--trace-children=yes", "--fair-sched=try",
          "--dump-instr=yes", "--dump-line=no", "--compress-pos=no", "--compress-strings=no",
          "--cache-sim=yes",
          fmt::format("--LL={},{},{}", sets * ways * last_cache.line_bytes, ways, last_cache.line_bytes),
          fmt::format("--dump-before={}", marking_function),
          // A child would report its parent's counts again, also one whose exec fails.
          "--dump-before=fork", "--dump-before=fork@*", "--dump-before=vfork", "--dump-before=vfork@*",
          "--dump-before=posix_spawn", "--dump-before=posix_spawn@*", "--dump-before=posix_spawnp",
          "--dump-before=posix_spawnp@*", fmt::format("--callgrind-out-file={}/{}%p", directory, dump_prefix),
          "--"};
}

Simulation read_callgrind(const std::string& directory, const Cache& last_cache,
                          std::map<Place, Seconds> times) {
  // "counts.PID.PART", and "counts.PID" for the last.
  std::map<std::pair<pid_t, std::size_t>, std::string> dumps;
  for (const Dir::Entry& entry : Dir(directory).entries())
    if (auto rest = after_prefix(entry.name, dump_prefix)) {
      const auto pid = to_number<pid_t>(take_until(*rest, '.')).value_or(0);
      dumps[{pid, to_number<std::size_t>(*rest).value_or(-1)}] = directory + "/" + entry.name;
    }
  if (dumps.empty()) throw Error("Valgrind left no counts");
  DumpReader reader(static_cast<double>(last_cache.line_bytes), std::move(times));
  std::map<pid_t, Counts> so_far;
  for (const auto& [part, path] : dumps) {
    const auto [counts, at_mark] = reader.read(path);
    reader.simulation.whole.add(counts);
    so_far[part.first].add(counts);
    if (at_mark) reader.simulation.marks[part.first].push_back(so_far[part.first]);
  }
  for (const auto& [pid, counts] : so_far)
    if (!reader.simulation.marks.contains(pid)) reader.simulation.unmarked_flops += counts.flops;
  return std::move(reader.simulation);
}

}  // namespace crossjack::roofline
