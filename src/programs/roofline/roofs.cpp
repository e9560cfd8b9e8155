#include "programs/roofline/roofs.h"

#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <barrier>
#include <numeric>
#include <thread>

#include "base/error.h"
#include "base/os/clock.h"
#include "base/os/files.h"
#include "base/os/host.h"
#include "base/os/log.h"
#include "base/os/progress.h"
#include "base/text.h"
#include "collect/roofline/kernels/kernels.h"
#include "output/text/roofline_view.h"

namespace crossjack::roofline {
namespace {

// Does so many rounds on a thread's own array, and returns the FLOPs or bytes.
using Work = std::function<double(double* array, std::size_t rounds)>;

// Each thread is pinned, and is the first to touch its array, which so lies in its own memory domain.
// The result is the best of many short trials, since other work can only slow one down.
double best_rate(const std::vector<int>& cpus, std::size_t bytes, const std::vector<Work>& works,
                 Seconds timeout) {
  constexpr Seconds trial = 0.004;
  const std::size_t stride = (bytes + 4095) / 4096 * 4096;
  void* const memory =
      ::mmap(nullptr, stride * cpus.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw Error("cannot get memory to measure the roofs in: {}", errno_text());
  ::madvise(memory, stride * cpus.size(), MADV_HUGEPAGE);

  std::vector<double> done(cpus.size());
  std::vector<std::size_t> rounds(works.size(), 1);
  std::size_t turn = 0;
  double best = 0;
  Seconds began = 0;
  Seconds deadline = 0;
  std::barrier start(std::ssize(cpus), [&]() noexcept { began = uptime(); });
  std::barrier end(std::ssize(cpus), [&]() noexcept {
    const Seconds taken = uptime() - began;
    if (deadline == 0) deadline = began + timeout;
    best = std::max(best, std::accumulate(done.begin(), done.end(), 0.0) / taken);
    if (taken < trial) rounds[turn % works.size()] *= taken < trial / 8 ? 8 : 2;
    ++turn;
  });
  const auto run = [&](std::size_t place) {
    cpu_set_t own;
    CPU_ZERO(&own);
    CPU_SET(cpus[place], &own);
    ::sched_setaffinity(0, sizeof own, &own);
    double* const array = static_cast<double*>(memory) + place * stride / sizeof(double);
    std::fill_n(array, stride / sizeof(double), 1.0);
    while (turn < works.size() || began < deadline) {
      start.arrive_and_wait();
      done[place] = works[turn % works.size()](array, rounds[turn % works.size()]);
      end.arrive_and_wait();
    }
  };
  {
    std::vector<std::jthread> threads;
    for (std::size_t place = 0; place < cpus.size(); ++place) threads.emplace_back(run, place);
  }
  ::munmap(memory, stride * cpus.size());
  return best;
}

std::vector<Work> streams_over(std::size_t bytes) {
  std::vector<Work> works;
  for (const Kernels& kernels : usable_kernels())
    for (const auto stream : kernels.streams)
      works.emplace_back(
          [=](double* array, std::size_t passes) { return stream(array, bytes / sizeof(double), passes); });
  return works;
}

void measure_on(const std::vector<int>& cpus, const std::vector<Cache>& caches, std::vector<Roof>& roofs) {
  const auto add = [&](const std::string& name, const char* kind, std::size_t bytes,
                       const std::vector<Work>& works, Seconds timeout) {
    const auto cores = static_cast<double>(cpus.size());
    show_progress(std::nullopt, fmt::format("measuring the roof of {} on {}", name, count_of(cores, "core")));
    roofs.push_back({name, kind, cores, best_rate(cpus, bytes, works, timeout)});
  };
  for (const auto& [name, loop] :
       {std::pair("double", &Kernels::in_double), std::pair("single", &Kernels::in_single)}) {
    std::vector<Work> works;
    for (const Kernels& kernels : usable_kernels())
      works.emplace_back(
          [each = kernels.*loop](double* /*array*/, std::size_t rounds) { return each(1000 * rounds); });
    add(name, roof_kind::compute, 1, works, 0.3);
  }
  std::size_t nearer = 0;  // What a thread has of the level before.
  for (const Cache& cache : caches) {
    const std::size_t share = cache.bytes * std::min(cache.instances, cpus.size()) / cpus.size();
    // Well beyond the level before, and well within this one. With many cores, there may be no such size.
    const std::size_t bytes = nearer == 0 ? share / 2 : std::min(4 * nearer, share / 2 + nearer);
    if (bytes >= nearer * 3 / 2)
      add(fmt::format("L{}", cache.level), roof_kind::bandwidth, bytes, streams_over(bytes), 0.3);
    nearer = share;
  }
  const std::size_t bytes = std::max<std::size_t>(4 * nearer, (512 << 20) / cpus.size());
  add("memory", roof_kind::bandwidth, bytes, streams_over(bytes), 1.2);
}

std::string file_name_for(const Processor& processor) {
  std::string name = fmt::format("{} {} cpus {} caches", processor.model, processor.cpus.size(),
                                 processor.caches.back().instances);
  std::ranges::replace_if(
      name, [](char c) { return !is_letter(c) && !is_digit(c); }, '-');
  return name + ".json";
}

}  // namespace

std::vector<Roof> roofs_of(const Processor& processor, bool anew) {
  const std::string directory =
      environment("XDG_CACHE_HOME").value_or(environment("HOME").value_or(".") + "/.cache") + "/crossjack";
  const std::string name = file_name_for(processor);
  std::vector<Roof> roofs = views::roofs_from_json(anew ? "" : Dir(directory).read(name).value_or(""));
  if (!roofs.empty() && std::ranges::all_of(roofs, [](const Roof& roof) { return roof.per_second > 0; }))
    return roofs;

  roofs.clear();
  measure_on({processor.cpus.front()}, processor.caches, roofs);
  if (processor.cpus.size() > 1) measure_on(processor.cpus, processor.caches, roofs);
  clear_progress();
  try {
    make_private_directory(directory);
    replace_file(directory + "/" + name, views::roofs_json(roofs));
  } catch (const Error& error) {
    log("the roofs will be measured again next time: {}", error.what());
  }
  return roofs;
}

}  // namespace crossjack::roofline
