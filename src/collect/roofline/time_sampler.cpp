#include "collect/roofline/time_sampler.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <atomic>
#include <cstring>

// The records' layouts are those of perf_event_open(2).

namespace crossjack::roofline {
namespace {

constexpr Seconds sampling_period = 0.0005;
constexpr std::size_t ring_bytes = 256 << 10;

std::size_t page_bytes() { return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE)); }

template <class Number>
Number field_at(std::string_view record, std::size_t offset) {
  Number value{};
  if (offset + sizeof value <= record.size()) std::memcpy(&value, record.data() + offset, sizeof value);
  return value;
}

}  // namespace

TimeSampler::TimeSampler(const std::vector<int>& cpus) {
  perf_event_attr wanted{};
  wanted.size = sizeof wanted;
  wanted.type = PERF_TYPE_SOFTWARE;
  wanted.config = PERF_COUNT_SW_TASK_CLOCK;
  wanted.sample_period = static_cast<std::uint64_t>(sampling_period * 1e9);
  wanted.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID;
  wanted.disabled = wanted.enable_on_exec = wanted.inherit = wanted.exclude_kernel = wanted.exclude_hv = 1;
  wanted.mmap = wanted.task = 1;
  // An inherited event can have a ring only if it is for one CPU.
  for (const int cpu : cpus) {
    Fd event(static_cast<int>(::syscall(SYS_perf_event_open, &wanted, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
    void* const ring =
        ::mmap(nullptr, page_bytes() + ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0);
    if (ring != MAP_FAILED) rings_.emplace_back(std::move(event), ring);
  }
  is_whole_ = rings_.size() == cpus.size();
}

TimeSampler::~TimeSampler() {
  for (const auto& [event, ring] : rings_) ::munmap(ring, page_bytes() + ring_bytes);
}

void TimeSampler::take(std::uint32_t type, std::string_view record) {
  const auto pid = field_at<std::uint32_t>(record, 0);
  if (type == PERF_RECORD_SAMPLE) {
    ++hits_[{field_at<std::uint32_t>(record, 8), field_at<std::uint64_t>(record, 0)}];
  } else if (type == PERF_RECORD_MMAP && record.size() > 32) {
    mappings_[pid].push_back({field_at<std::uint64_t>(record, 8), field_at<std::uint64_t>(record, 16),
                              field_at<std::uint64_t>(record, 24),
                              std::string(record.substr(32, record.find('\0', 32) - 32))});
  } else if (const auto parent = field_at<std::uint32_t>(record, 4);
             type == PERF_RECORD_FORK && parent != pid) {
    parents_[pid] = parent;
  } else if (type == PERF_RECORD_LOST || type == PERF_RECORD_THROTTLE) {
    is_whole_ = false;
  }
}

void TimeSampler::drain() {
  for (const auto& [event, ring] : rings_) {
    auto* const state = static_cast<perf_event_mmap_page*>(ring);
    const auto head = std::atomic_ref(state->data_head).load();
    const char* const data = static_cast<char*>(ring) + page_bytes();
    std::string news;
    for (auto at = state->data_tail; at < head; ++at) news += data[at % ring_bytes];
    std::atomic_ref(state->data_tail).store(head);
    for (std::string_view rest = news; !rest.empty();) {
      const auto header = field_at<perf_event_header>(rest, 0);
      if (header.size < sizeof header || header.size > rest.size()) break;
      take(header.type, rest.substr(sizeof header, header.size - sizeof header));
      rest.remove_prefix(header.size);
    }
  }
}

std::map<Place, Seconds> TimeSampler::times() const {
  constexpr int most_ancestors = 32;
  std::map<Place, Seconds> times;
  if (!is_whole_) return times;
  for (const auto& [hit, count] : hits_) {
    auto pid = hit.first;
    const std::uint64_t address = hit.second;
    // A forked process has its parent's mappings.
    for (int step = 0; step < most_ancestors; ++step) {
      if (const auto own = mappings_.find(pid); own != mappings_.end()) {
        const auto found = std::find_if(own->second.rbegin(), own->second.rend(), [&](const Mapping& each) {
          return address - each.from < each.length;
        });
        if (found != own->second.rend()) {
          times[{found->path, address - found->from + found->offset}] +=
              static_cast<double>(count) * sampling_period;
          break;
        }
      }
      if (!parents_.contains(pid)) break;
      pid = parents_.at(pid);
    }
  }
  return times;
}

}  // namespace crossjack::roofline
