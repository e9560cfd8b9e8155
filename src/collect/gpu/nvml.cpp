#include "collect/gpu/nvml.h"

#include <dlfcn.h>

#include <algorithm>
#include <span>
#include <thread>

#include "base/error.h"
#include "base/os/kernel_text.h"
#include "model/gpu_models.h"

namespace crossjack {
namespace {

// The driver samples utilization over periods of up to a second; most cards take a sixth of one.
constexpr Seconds driver_period = 0.5;
// NVIDIA asks for over 100 ms between two samples of the activity counters.
constexpr std::chrono::milliseconds shortest_gpm_span{110};

template <class Number, class... Arguments>
Figure ask(const nvml::Function<Arguments...>& function, auto... arguments) {
  Number value = 0;
  return function(arguments..., &value) == nvml::success ? Figure(static_cast<double>(value)) : std::nullopt;
}

std::string ask_text(const nvml::Function<nvml::Device, char*, unsigned>& function, nvml::Device handle) {
  std::array<char, nvml::longest_text + 1> text{};
  return function(handle, text.data(), nvml::longest_text) == nvml::success ? text.data() : "";
}

Figure memory_of_processes(const GpuReading& gpu) {
  if (!gpu.processes) return std::nullopt;
  Bytes sum = 0;
  for (const GpuProcess& process : *gpu.processes) {
    if (!process.memory_bytes) return std::nullopt;
    sum += *process.memory_bytes;
  }
  return sum;
}

}  // namespace

Figure minor_of_card(const Dir& root, std::string_view uuid) {
  const Dir cards = root.subdirectory("proc/driver/nvidia/gpus");
  for (const Dir::Entry& card : cards.entries()) {
    const auto text = cards.read(card.name + "/information").value_or("");
    constexpr std::string_view key = "Device Minor:";
    if (const auto at = text.find(key);
        at != std::string_view::npos && text.find(fmt::format("{}\n", uuid)) != std::string_view::npos) {
      auto rest = text.substr(at + key.size());
      return parse_count(trim(take_until(rest, '\n')));
    }
  }
  return std::nullopt;
}

std::string slice_device(const Dir& root, const GpuIdentity& slice) {
  if (!slice.minor || !slice.instance) return "";
  const auto [number] =
      parse_keyed(root.read(fmt::format("proc/driver/nvidia/capabilities/gpu{}/mig/gi{}/access",
                                        std::lround(*slice.minor), std::lround(*slice.instance)))
                      .value_or(""),
                  {"DeviceFileMinor:"});
  return number ? fmt::format("nvidia-caps/nvidia-cap{:.0f}", *number) : "";
}

Nvml::Nvml(void* library) : library_(library, ::dlclose) {
  const auto find = [library](auto& function) {
    function.address = reinterpret_cast<decltype(function.address)>(::dlsym(library, function.name));
  };
#define CROSSJACK_FIND(member, ...) find(api_.member);
  CROSSJACK_NVML_FUNCTIONS(CROSSJACK_FIND)
#undef CROSSJACK_FIND
}

std::unique_ptr<Nvml> Nvml::load(const std::string& library) {
  void* const handle = ::dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr && library.find('/') != std::string::npos)
    throw Error("cannot load gpu.library: {}", ::dlerror());
  if (handle == nullptr) return nullptr;
  std::unique_ptr<Nvml> loaded(new Nvml(handle));
  const nvml::Status status = loaded->api_.init();
  if (status == nvml::driver_not_loaded) return nullptr;
  if (status != nvml::success)
    throw Error("{} fails to start, with error {}; try nvidia-smi", library, status);
  loaded->started_ = true;
  loaded->find_cards();
  return loaded;
}

Nvml::~Nvml() {
  for (auto& [key, memo] : memos_) drop_gpm(memo);
  if (events_ != nullptr) api_.free_events(events_);
  if (started_) api_.shutdown();
}

void Nvml::find_cards() {
  api_.new_events(&events_);
  const double count = ask<unsigned>(api_.count).value_or(0);
  for (unsigned index = 0; index < count; ++index) {
    Card card;
    // A card that has fallen off the bus, or that we may not open, has no handle.
    if (api_.device(index, &card.handle) != nvml::success) continue;
    card.identity = {ask_text(api_.uuid, card.handle), ask_text(api_.name, card.handle), "",
                     ask<unsigned>(api_.minor_number, card.handle), index};
    card.reports_xids =
        events_ != nullptr && api_.watch_events(card.handle, nvml::xid_event, events_) == nvml::success;
    if (!card.identity.uuid.empty()) cards_.push_back(std::move(card));
  }
}

void Nvml::take_events() {
  constexpr int most_events = 256;
  constexpr unsigned whole_card = 0xffffffff;
  nvml::Event event{};
  for (int i = 0;
       events_ != nullptr && i < most_events && api_.next_event(events_, &event, 0) == nvml::success; ++i)
    for (auto& [key, memo] : memos_) {
      const auto& [card, instance] = key;
      if (card != event.device ||
          (instance && event.gpu_instance != whole_card && instance != event.gpu_instance))
        continue;
      ++memo.xid_errors;
      memo.last_xid = static_cast<double>(event.data);
    }
}

GpuReading Nvml::read_card(const Card& card) const {
  GpuReading gpu{.gpu = card.identity, .card = card.identity.uuid, .source = "nvml", .age = driver_period};
  if (card.identity.minor) gpu.device = fmt::format("nvidia{:.0f}", *card.identity.minor);
  gpu.reading["gpu_power_watts"] = scaled(ask<unsigned>(api_.milliwatts, card.handle), 1e-3);
  gpu.reading["gpu_energy_joules"] = scaled(ask<unsigned long long>(api_.millijoules, card.handle), 1e-3);
  gpu.reading["gpu_temperature_celsius"] =
      ask<unsigned>(api_.temperature, card.handle, nvml::core_temperature);
  if (unsigned long long reasons = 0; api_.slowed_by(card.handle, &reasons) == nvml::success) {
    gpu.reading["gpu_throttled"] = (reasons & nvml::slowed_by_heat_or_supply) != 0 ? 1 : 0;
    gpu.reading["gpu_power_capped"] = (reasons & nvml::slowed_by_power_limit) != 0 ? 1 : 0;
  }
  return gpu;
}

// The driver keeps its last samples, so nothing that happened between two calls is missed.
Figure Nvml::mean_utilization(nvml::Device handle, Memo& memo) {
  constexpr unsigned most_samples = 512;
  samples_.resize(most_samples);
  unsigned count = most_samples;
  int type = 0;
  Figure sum;
  double fresh = 0;
  const unsigned long long since = memo.last_sample;
  if (api_.samples(handle, nvml::utilization_samples, since, &type, &count, samples_.data()) ==
          nvml::success &&
      type == nvml::unsigned_int_value)
    for (const nvml::TimedValue& sample : std::span(samples_).first(std::min(count, most_samples))) {
      if (sample.microseconds <= since || sample.value > 100) continue;
      memo.last_sample = std::max(memo.last_sample, sample.microseconds);
      add_to(sum, sample.value);
      ++fresh;
    }
  if (sum && since > 0) return ratio(sum, 100 * fresh);
  nvml::Utilization now{};
  return api_.utilization(handle, &now) == nvml::success && now.gpu <= 100 ? Figure(now.gpu / 100.0)
                                                                           : std::nullopt;
}

void Nvml::drop_gpm(Memo& memo) const {
  for (nvml::GpmSample& sample : memo.gpm)
    if (sample != nullptr) api_.free_gpm_sample(std::exchange(sample, nullptr));
  memo.has_earlier_gpm = false;
}

void Nvml::read_profile(GpuReading& gpu, nvml::Device card, Memo& memo) {
  if (nvml::GpmSupport support; !memo.has_gpm)
    memo.has_gpm = api_.gpm_support(card, &support) == nvml::success && support.supported != 0;
  if (memo.has_gpm != true) return;
  for (nvml::GpmSample& sample : memo.gpm)
    if (sample == nullptr && api_.new_gpm_sample(&sample) != nvml::success) return;
  auto& [earlier, later] = memo.gpm;
  const Figure instance = gpu.gpu.instance;
  std::this_thread::sleep_until(memo.gpm_taken_at + shortest_gpm_span);
  const bool taken = (instance ? api_.gpm_slice_sample(card, static_cast<unsigned>(*instance), later)
                               : api_.gpm_sample(card, later)) == nvml::success;
  memo.gpm_taken_at = std::chrono::steady_clock::now();
  std::swap(earlier, later);
  if (!std::exchange(memo.has_earlier_gpm, taken) || !taken) return;
  if (!query_) query_ = std::make_unique<nvml::GpmQuery>();
  query_->count = nvml::gpm_metric_ids.size();
  query_->earlier = later;  // The two samples swap roles.
  query_->later = earlier;
  for (std::size_t i = 0; i < query_->count; ++i)
    query_->metrics[i] = {.id = nvml::gpm_metric_ids[i], .status = nvml::not_found};
  if (api_.gpm_metrics(query_.get()) != nvml::success) return;
  for (std::size_t i = 0; i < gpu_profile_metrics.size(); ++i)
    if (const nvml::GpmMetric& metric = query_->metrics[i];
        metric.status == nvml::success && metric.value >= 0)
      gpu.reading[gpu_profile_metrics[i]] = std::min(1.0, metric.value / 100);
}

std::optional<std::vector<GpuProcess>> Nvml::processes_on(nvml::Device handle) const {
  constexpr unsigned most_processes = 4096;
  std::vector<GpuProcess> processes;
  std::vector<nvml::Process> listed(32);
  for (const auto* list : {&api_.compute_processes, &api_.mps_processes, &api_.graphics_processes}) {
    auto count = static_cast<unsigned>(listed.size());
    nvml::Status status = (*list)(handle, &count, listed.data());
    if (status == nvml::insufficient_size) {
      listed.resize(count = std::min(2 * count, most_processes));
      status = (*list)(handle, &count, listed.data());
    }
    if (status != nvml::success && list == &api_.compute_processes) return std::nullopt;
    if (status != nvml::success) continue;
    for (const nvml::Process& process : std::span(listed).first(std::min<std::size_t>(count, listed.size())))
      if (const auto pid = static_cast<pid_t>(process.pid);
          std::ranges::count(processes, pid, &GpuProcess::pid) == 0)
        processes.push_back(
            {pid,
             process.memory == nvml::unavailable ? std::nullopt : Figure(static_cast<double>(process.memory)),
             "", list == &api_.graphics_processes});
  }
  return processes;
}

// What a slice has apart from its card.
void Nvml::read_own(GpuReading& gpu, nvml::Device handle, const Card& card, bool profiling) {
  Memo& memo = memos_[{card.handle, gpu.gpu.instance}];
  nvml::Memory2 memory;
  nvml::Memory older{};
  const bool is_new = api_.memory2(handle, &memory) == nvml::success;
  if (is_new || api_.memory(handle, &older) == nvml::success) {
    gpu.reading["gpu_memory_used_bytes"] = static_cast<double>(is_new ? memory.used : older.used);
    gpu.reading["gpu_memory_total_bytes"] = static_cast<double>(is_new ? memory.total : older.total);
  }
  if (!gpu.gpu.instance) gpu.reading["gpu_utilization"] = mean_utilization(handle, memo);
  if (card.reports_xids) gpu.reading["gpu_xid_errors"] = memo.xid_errors;
  gpu.last_xid = memo.last_xid;
  gpu.processes = processes_on(handle);
  // Older drivers do not tell whether a card is a NUMA node.
  if (has_host_managed_memory(card.identity.model) || ask<unsigned>(api_.numa_node, card.handle))
    gpu.reading["gpu_memory_used_bytes"] = memory_of_processes(gpu);
  if (profiling) {
    read_profile(gpu, card.handle, memo);
  } else {
    drop_gpm(memo);
  }
}

void Nvml::add_slices(std::vector<GpuReading>& gpus, const Card& card, const GpuReading& whole,
                      const Dir& root, bool profiling) {
  const double most = ask<unsigned>(api_.most_slices, card.handle).value_or(0);
  for (unsigned index = 0; index < most; ++index) {
    nvml::Device handle = nullptr;
    if (api_.slice(card.handle, index, &handle) != nvml::success) continue;
    // Slurm hands out GPU instances, so further compute instances in one are the same slice.
    const Figure instance = ask<unsigned>(api_.instance, handle);
    if (!instance || std::ranges::any_of(gpus, [&](const GpuReading& known) {
          return known.card == whole.card && known.gpu.instance == instance;
        }))
      continue;
    GpuReading& slice = gpus.emplace_back(whole);
    slice.gpu.uuid = ask_text(api_.uuid, handle);
    slice.gpu.instance = instance;
    const std::string name = ask_text(api_.name, handle);  // "NVIDIA A100-SXM4-40GB MIG 1g.5gb"
    slice.gpu.slice = name.find("MIG ") != std::string::npos ? name.substr(name.rfind(' ') + 1) : "slice";
    nvml::Attributes attributes{.gpu_slices = 1};
    api_.attributes(handle, &attributes);
    slice.card_share = attributes.gpu_slices / most;
    slice.device = slice_device(root, slice.gpu);
    read_own(slice, handle, card, profiling);
  }
}

std::vector<GpuReading> Nvml::read(const Dir& root, bool profiling) {
  take_events();
  std::vector<GpuReading> gpus;
  gpus.reserve(cards_.size());
  for (const Card& card : cards_) {
    GpuReading whole = read_card(card);
    if (unsigned mode = 0, pending = 0;
        api_.mig_mode(card.handle, &mode, &pending) == nvml::success && mode != 0) {
      add_slices(gpus, card, whole, root, profiling);
    } else {
      read_own(gpus.emplace_back(std::move(whole)), card.handle, card, profiling);
    }
  }
  return gpus;
}

}  // namespace crossjack
