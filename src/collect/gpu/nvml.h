#pragma once

#include <chrono>
#include <map>
#include <memory>

#include "base/os/dir.h"
#include "collect/gpu/gpu.h"
#include "collect/gpu/nvml_api.h"

namespace crossjack {

// NVIDIA's GPUs, through the driver's library. Any call may block without end.
class Nvml {
 public:
  // Null where there is no library or no driver. Throws an Error if they are there and do not work.
  static std::unique_ptr<Nvml> load(const std::string& library);

  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml();

  // In the driver's order. Utilization and activities are means since the last call.
  std::vector<GpuReading> read(const Dir& root, bool profiling);

 private:
  struct Memo {
    unsigned long long last_sample = 0;
    double xid_errors = 0;
    Figure last_xid;
    std::optional<bool> has_gpm;
    std::array<nvml::GpmSample, 2> gpm{};  // The last one, and room for the next.
    bool has_earlier_gpm = false;
    std::chrono::steady_clock::time_point gpm_taken_at;
  };
  struct Card {
    nvml::Device handle = nullptr;
    GpuIdentity identity;
    bool reports_xids = false;
  };

  explicit Nvml(void* library);
  void find_cards();
  void take_events();
  [[nodiscard]] GpuReading read_card(const Card& card) const;
  void add_slices(std::vector<GpuReading>& gpus, const Card& card, const GpuReading& whole, const Dir& root,
                  bool profiling);
  void read_own(GpuReading& gpu, nvml::Device handle, const Card& card, bool profiling);
  Figure mean_utilization(nvml::Device handle, Memo& memo);
  void read_profile(GpuReading& gpu, nvml::Device card, Memo& memo);
  [[nodiscard]] std::optional<std::vector<GpuProcess>> processes_on(nvml::Device handle) const;
  void drop_gpm(Memo& memo) const;

  std::unique_ptr<void, int (*)(void*)> library_;
  nvml::Api api_;
  bool started_ = false;
  nvml::EventSet events_ = nullptr;
  std::vector<Card> cards_;
  std::map<std::pair<nvml::Device, Figure>, Memo> memos_;  // By card and instance.
  std::vector<nvml::TimedValue> samples_;
  std::unique_ptr<nvml::GpmQuery> query_;
};

// The N of a card's /dev/nvidiaN, from the driver's files in /proc. It needs no library.
Figure minor_of_card(const Dir& root, std::string_view uuid);

// The file below /dev that grants a MIG slice, or nothing if the driver does not tell.
std::string slice_device(const Dir& root, const GpuIdentity& slice);

}  // namespace crossjack
