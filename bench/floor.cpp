// floor MODE TOP JOBS ROUNDS PAUSE_MS
//
// The least that sampling can cost: it reads seven files of each job's v1 cgroups through open
// descriptors and parses nothing. MODE "threads" also reads the stat of each thread; "keep" does not.
// The jobs are TOP/CONTROLLER/slurm/uid_2001/job_{1000...}. Prints CPU milliseconds for each round.

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>
#include <string_view>
#include <vector>

namespace {

using Buffer = std::array<char, 8192>;

constexpr std::array<std::array<const char*, 2>, 7> kept_files{{{"cpuacct", "cpuacct.usage"},
                                                                {"memory", "memory.stat"},
                                                                {"memory", "memory.max_usage_in_bytes"},
                                                                {"cpuacct", "cpuacct.stat"},
                                                                {"memory", "memory.usage_in_bytes"},
                                                                {"memory", "memory.limit_in_bytes"},
                                                                {"cpuset", "cpuset.cpus"}}};

double cpu_milliseconds() {
  timespec used{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return static_cast<double>(used.tv_sec) * 1e3 + static_cast<double>(used.tv_nsec) / 1e6;
}

std::string_view read_open(int file, Buffer& buffer) {
  const ssize_t size = pread(file, buffer.data(), buffer.size(), 0);
  if (size <= 0) std::abort();
  return {buffer.data(), static_cast<std::size_t>(size)};
}

std::string_view read_path(const char* path, Buffer& buffer) {
  const int file = open(path, O_RDONLY);
  const auto text = read_open(file, buffer);
  close(file);
  return text;
}

void read_threads(const std::string& list_path) {
  Buffer list;
  Buffer stat;
  std::array<char, 64> path{};
  for (auto rest = read_path(list_path.c_str(), list); !rest.empty();
       rest.remove_prefix(rest.find('\n') + 1)) {
    const auto digits = static_cast<int>(rest.find('\n'));
    std::snprintf(path.data(), path.size(), "/proc/%.*s/task/%.*s/stat", digits, rest.data(), digits,
                  rest.data());
    read_path(path.data(), stat);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 6) return 2;
  const bool threads = std::string_view(argv[1]) == "threads";
  const auto number = [&](int index) { return std::strtol(argv[index], nullptr, 10); };
  std::vector<int> files;
  std::vector<std::string> thread_lists;
  for (long job = 0; job < number(3); ++job) {
    const auto path = [&](const char* controller, const char* name) {
      return std::string(argv[2]) + "/" + controller + "/slurm/uid_2001/job_" + std::to_string(1000 + job) +
             "/" + name;
    };
    for (const auto& [controller, name] : kept_files)
      files.push_back(open(path(controller, name).c_str(), O_RDONLY));
    if (threads) thread_lists.push_back(path("cpuacct", "step_0/task_0/tasks"));
  }

  Buffer buffer;
  double total = 0;
  for (long round = -2; round < number(4); ++round) {  // Two to warm up.
    usleep(static_cast<useconds_t>(number(5)) * 1000);
    const double began = cpu_milliseconds();
    for (const int file : files) read_open(file, buffer);
    for (const std::string& list : thread_lists) read_threads(list);
    if (round >= 0) total += cpu_milliseconds() - began;
  }
  std::printf("%.3f\n", total / static_cast<double>(number(4)));
}
