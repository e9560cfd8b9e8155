#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/os/threads.h"
#include "collect/slot/slot_ad.h"
#include "collect/tracker/cgroup_finder.h"

namespace crossjack {

// The functions are called on another thread, may be slow, and throw an Error if they fail.
struct HtcondorOptions {
  std::string base_cgroup = "htcondor";
  std::function<std::vector<SlotJob>()> busy_slots;
  std::function<std::string(const std::string& id)> container_name;
};

// HTCondor names a cgroup after its slot, and a job can rewrite the ads in its sandbox. So the startd is
// asked whose each new cgroup is.
class SlotRoster {
 public:
  struct UnidentifiedCgroup {
    std::string path;
    std::uint64_t serial = 0;  // Tells it from later jobs in that place.
    JobKind kind = JobKind::slot;
    std::string name;  // As in JobPlace::job.

    std::optional<SlotJob> job;  // This and the rest are the answer.
    int starter = 0;             // Of a container.
    bool is_stranger = false;    // A container that HTCondor did not start.
  };

  explicit SlotRoster(HtcondorOptions options);

  // Does nothing until next_due(), and never waits.
  void ask(std::vector<UnidentifiedCgroup> unidentified, Timestamp now);
  // A new job need not wait out the pause that older ones have earned.
  void hurry() { pause_ = shortest_pause; }
  std::vector<UnidentifiedCgroup> take_answers(Timestamp now);

  // When to look for an answer, or to ask again.
  [[nodiscard]] Timestamp next_due() const;
  [[nodiscard]] bool is_awaiting() const { return worker_.is_pending(); }
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  static constexpr Seconds shortest_pause = 0.05;

  struct Answers {
    std::vector<UnidentifiedCgroup> cgroups;
    std::string problem;
  };

  Worker<std::vector<UnidentifiedCgroup>, Answers> worker_;
  Timestamp asked_at_ = 0;
  Timestamp looked_at_ = 0;
  Seconds pause_ = shortest_pause;
  std::string problem_;
};

}  // namespace crossjack
