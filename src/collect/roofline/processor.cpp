#include "collect/roofline/processor.h"

#include <sched.h>

#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace crossjack::roofline {
namespace {

// A virtual machine may give every generation the same name, and Arm has only numbers.
std::string model_in(std::string_view cpuinfo) {
  std::map<std::string_view, std::string_view> first;
  for (auto line : split(cpuinfo, '\n')) {
    const auto key = trim(take_until(line, ':'));
    first.emplace(key, trim(line));
  }
  if (first.contains("CPU part"))
    return fmt::format("Arm {} part {}", first["CPU implementer"], first["CPU part"]);
  return fmt::format("{} ({}/{})", first["model name"], first["cpu family"], first["model"]);
}

}  // namespace

Processor this_processor() {
  Processor processor{model_in(Dir("/proc").read("cpuinfo").value_or(""))};
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0)
    throw Error("cannot list the CPUs: {}", errno_text());
  std::map<int, Cache> caches;
  std::map<int, std::set<std::string>> groups;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    processor.cpus.push_back(cpu);
    const Dir top(fmt::format("/sys/devices/system/cpu/cpu{}/cache", cpu));
    for (const Dir::Entry& entry : top.subdirectories()) {
      const auto read = [&](const char* name) {
        return std::string(trim(top.read(entry.name + name).value_or("")));
      };
      const auto level = to_number<int>(read("/level"));
      const Figure bytes = parse_size(read("/size"));
      if (!level || !bytes || *bytes < kibibyte || read("/type") == "Instruction") continue;
      groups[*level].insert(read("/shared_cpu_list"));
      caches[*level] = {*level, static_cast<std::size_t>(*bytes),
                        to_number<std::size_t>(read("/coherency_line_size")).value_or(64),
                        groups[*level].size()};
    }
  }
  for (const auto& [level, cache] : caches) processor.caches.push_back(cache);
  if (caches.empty())
    throw Error("/sys/devices/system/cpu does not give the caches' sizes, which the roofs need");
  return processor;
}

}  // namespace crossjack::roofline
