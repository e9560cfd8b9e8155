#include "collect/devices/devices.h"

#include <algorithm>
#include <thread>

namespace crossjack {
namespace {

constexpr Seconds longest_wait_after_end = 1;

bool runs_a_profiler(const Tenant& tenant) {
  return tenant.device_share.runs_a_profiler ||
         std::ranges::any_of(tenant.usage.steps, [](const StepUsage& step) {
           return std::ranges::any_of(step.processes, is_profiler, &ProcessUsage::name);
         });
}

// A cgroup has no answer until the scheduler has set it up, which a site's scripts can hold up. So it is
// asked as soon as it has processes, or has been without for a moment, and then again at growing intervals.
bool is_cgroup_question_due(const Tenant& tenant, Timestamp now) {
  constexpr Seconds usual_set_up = 2;
  const auto& [usage, device_share] = tenant;
  const bool has_processes = device_share.was_running || usage.tally.peak("processes") > 0.0;
  if (has_processes && !device_share.had_processes) return true;
  if (device_share.next_cgroup_question_at) return now >= *device_share.next_cgroup_question_at;
  return !usage.steps.empty() && now - usage.started_at >= usual_set_up;
}

std::optional<Claimant> as_claimant(const Tenant& tenant, Timestamp now, bool has_gpus) {
  constexpr Seconds longest_pause = 5 * minute;
  constexpr Seconds slowest_prolog = 15 * minute;
  const auto& [usage, device_share] = tenant;
  if (device_share.has_claim || usage.ended_at) return std::nullopt;
  if (device_share.assigned_gpus)
    return Claimant{.key = usage.key, .assigned_gpus = device_share.assigned_gpus};
  if (device_share.owns) return std::nullopt;
  Claimant job{usage.key, usage.raw_id, device_share.cgroup, device_share.unified,
               is_cgroup_question_due(tenant, now)};
  job.step_layout = device_share.step_layout;
  job.has_ended_step =
      job.step_layout != nullptr && std::ranges::any_of(usage.steps, [&](const StepUsage& step) {
        return step.ended_at && step.name != job.step_layout->holding_step;
      });
  const Seconds age = now - usage.started_at;
  if (has_gpus && job.ask_cgroup) {
    device_share.had_processes = device_share.was_running || usage.tally.peak("processes") > 0.0;
    device_share.next_cgroup_question_at = now + std::min(age / 8, longest_pause);
  }
  // The cgroup is the better evidence, so a prolog's file is read only once the cgroup has been asked.
  const bool may_read_files = device_share.next_cgroup_question_at && age < slowest_prolog;
  return job.ask_cgroup || may_read_files ? std::optional(std::move(job)) : std::nullopt;
}

}  // namespace

// The kernel keeps 15 letters of a name.
bool is_profiler(std::string_view program) {
  return program == "ncu" || program == "nsys" || program == "nvprof" || program == "nv-nsight-cu-cl";
}

Devices::Devices(DeviceOptions options, std::string root, Clock clock)
    : options_(std::move(options.gpu)),
      root_(std::move(root)),
      clock_(std::move(clock)),
      gpus_(3 * options_.interval + 2),
      energy_(std::move(options.energy), root_, clock_) {
  look_for_gpus();
}

void Devices::look_for_gpus() {
  if (reader_ || !may_have_gpus(options_, Dir(root_))) return;
  const auto reader = std::make_shared<GpuReader>(options_, root_, clock_);
  reader_.emplace(ThreadOptions{"read the GPUs"},
                  [reader](const GpuQuestion& question) { return reader->read(question); });
}

void Devices::take_answer(Tenants tenants) {
  auto answer = reader_ ? reader_->take() : std::nullopt;
  if (!answer) return;
  gpu_seconds_ += answer->time - asked_at_;
  problems_ = answer->problems;
  gpus_.take(std::move(*answer), tenants);
  answered_for_ = asked_at_;
}

void Devices::ask(Tenants tenants) {
  asked_at_ = clock_();
  next_ask_at_ = asked_at_ + options_.interval;
  const std::vector<HeldGpu> known = gpus();
  GpuQuestion question;
  for (const Tenant& tenant : tenants) {
    question.profiling = question.profiling && !runs_a_profiler(tenant);
    if (auto job = as_claimant(tenant, asked_at_, !known.empty()))
      question.claimants.push_back(std::move(*job));
  }
  for (const HeldGpu& gpu : known)
    for (const HeldGpu::Holder& holder : gpu.holders)
      if (!holder.id.empty()) question.jobs_by_uuid[gpu.gpu.uuid].push_back(holder.id);
  if (reader_) reader_->post(std::move(question));
}

void Devices::attend(Tenants tenants) {
  constexpr Seconds young_age = 30;
  constexpr Seconds shortest_settlement = 0.05;
  const Timestamp now = attended_at_ = clock_();
  take_answer(tenants);
  // The GPUs of a young job are read more often, and those of one that has ended once more.
  if (reader_)
    for (const Tenant& tenant : tenants) {
      const NodeUsage& usage = tenant.usage;
      if (now - usage.started_at < young_age) next_ask_at_ = std::min(next_ask_at_, asked_at_ + 1);
      if (usage.ended_at > asked_at_) next_ask_at_ = 0;
    }
  if (reader_ && !is_awaiting() && now >= next_ask_at_) ask(tenants);
  if (now - energy_.settled_at() < shortest_settlement) return;
  energy_.settle(now, gpus_, tenants);
  energy_seconds_ += clock_() - now;
}

void Devices::await_gpus(Tenants tenants, Seconds timeout) {
  constexpr Seconds step = 0.002;
  const Timestamp began = clock_();
  for (Seconds waited = 0; reader_ && answered_for_ < began && waited < timeout;) {
    if (!is_awaiting()) ask(tenants);
    std::this_thread::sleep_for(std::chrono::duration<double>(step));
    waited += step;
    take_answer(tenants);
  }
  energy_.settle(clock_(), gpus_, tenants);
}

Timestamp Devices::next_due() const {
  constexpr Seconds quickest_answer = 0.02;
  if (!reader_) return energy_.next_due();
  // The longer an answer has taken, the less often it is looked for.
  const Seconds pause = std::clamp(attended_at_ - asked_at_, quickest_answer, longest_wait_after_end);
  return std::min(energy_.next_due(), is_awaiting() ? attended_at_ + pause : next_ask_at_);
}

bool Devices::is_done_with(const NodeUsage& ended) const {
  return ended.gpus.empty() || answered_for_ >= ended.ended_at ||
         clock_() - longest_wait_after_end > ended.ended_at;
}

void Devices::add_node_energy(Reading& node) const {
  if (!energy_.is_kept()) return;
  node["node_energy_joules"] = energy_.ledger().joules() + gpus_.joules();
  node["node_unallocated_joules"] = energy_.ledger().unallocated_joules() + gpus_.unallocated_joules();
}

std::vector<std::string> Devices::gpu_problems() const {
  constexpr Seconds hung_after = 10;
  std::vector<std::string> found = problems_;
  if (is_awaiting() && clock_() - asked_at_ > hung_after)
    found.emplace_back(
        "the GPU driver does not answer, so GPUs are not measured; try nvidia-smi or rocm-smi");
  return found;
}

}  // namespace crossjack
