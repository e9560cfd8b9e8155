#include "collect/tracker/end_catcher.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <array>
#include <cmath>

#include "base/os/clock.h"
#include "base/os/log.h"

namespace crossjack {
namespace {

constexpr std::size_t most_waiting_events = 4096;

// A scheduler writes to many files of a new cgroup, and only these two files matter.
bool is_of_interest(const KernelEvents::Event& event) {
  return event.change != KernelEvents::Change::modified || event.name == "cgroup.events" ||
         event.name == "cgroup.procs";
}

bool may_mean_an_end(const KernelEvents::Event& event, const StepLayout* layout) {
  using Change = KernelEvents::Change;
  return event.change == Change::process_ended || event.name == "cgroup.events" ||
         (event.change == Change::removed && layout != nullptr &&
          event.name.starts_with(layout->task_prefix));
}

void read_unless_changing(SharedProbe& shared, Sample& sample) {
  if (const std::shared_lock lock(shared.mutex, std::try_to_lock); lock) shared.probe.read(sample);
}

}  // namespace

EndCatcher::EndCatcher(const KernelEvents& events)
    : events_(events),
      has_events_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      stop_(::eventfd(0, EFD_CLOEXEC)) {}

EndCatcher::~EndCatcher() {
  ::eventfd_write(stop_.get(), 1);
  if (thread_.joinable()) thread_.join();
}

void EndCatcher::start() {
  if (has_events_ && stop_) thread_ = std::thread([this] { run(); });
}

void EndCatcher::follow(int watch, const std::shared_ptr<Step>& step) {
  const std::scoped_lock lock(mutex_);
  if (watch < 0 || !steps_.insert_or_assign(watch, step).second) return;
  std::erase_if(steps_, [](const auto& entry) { return entry.second.expired(); });
}

void EndCatcher::run() {
  CpuBudget budget(0.1, 1);  // Any user can cause events in their own cgroups.
  while (true) {
    const Seconds rest = budget.available_at() - uptime();
    std::array<pollfd, 2> sources{{{stop_.get(), POLLIN, 0}, {events_.descriptor(), POLLIN, 0}}};
    ::poll(sources.data(), rest > 0 ? 1 : 2, rest > 0 ? static_cast<int>(std::ceil(rest * 1000)) : -1);
    if (sources[0].revents != 0) return;
    const Seconds cpu_before = cpu_time();
    const std::scoped_lock lock(mutex_);
    if (!attempt("take the kernel's events", [&] { collect(); })) none_lost_ = false;
    if (!waiting_.empty() || !none_lost_) ::eventfd_write(has_events_.get(), 1);
    budget.spend(cpu_time() - cpu_before, uptime());
  }
}

void EndCatcher::collect() {
  const std::size_t first = waiting_.size();
  const bool none_dropped = events_.drain([&](const KernelEvents::Event& event) {
    if (!is_of_interest(event)) return;
    if (waiting_.size() < most_waiting_events) {
      waiting_.push_back({event, std::string(event.name)});
    } else {
      none_lost_ = false;
    }
  });
  none_lost_ = none_lost_ && none_dropped;
  std::map<int, std::shared_ptr<const EndReading>> readings;  // One serves all of a step's events so far.
  for (std::size_t i = first; i < waiting_.size(); ++i) {
    Waiting& each = waiting_[i];
    each.event.name = each.name;
    const auto found = steps_.find(each.event.watch);
    const auto step = found == steps_.end() ? nullptr : found->second.lock();
    if (!step || !may_mean_an_end(each.event, step->layout)) continue;
    const auto [reading, is_new] = readings.try_emplace(each.event.watch);
    if (is_new) reading->second = read_end(*step);
    each.reading = reading->second;
  }
}

std::shared_ptr<const EndReading> EndCatcher::read_end(Step& step) {
  if (step.budget.available_at() > uptime()) return nullptr;
  const Seconds cpu_before = cpu_time();
  auto reading = std::make_shared<EndReading>();
  read_unless_changing(*step.job, reading->job);
  read_unless_changing(*step.step, reading->step);
  step.budget.spend(cpu_time() - cpu_before, uptime());
  return reading->job.reading["cpu_seconds"] ? reading : nullptr;
}

bool EndCatcher::drain(const Handler& handle) {
  std::unique_lock lock(mutex_);
  collect();
  eventfd_t ignored = 0;
  ::eventfd_read(has_events_.get(), &ignored);
  std::vector<Waiting> taken = std::exchange(waiting_, {});
  const bool none_lost = std::exchange(none_lost_, true);
  lock.unlock();
  for (Waiting& each : taken) {
    each.event.name = each.name;
    handle(each.event, each.reading.get());
  }
  return none_lost;
}

}  // namespace crossjack
