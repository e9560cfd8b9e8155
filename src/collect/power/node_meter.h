#pragma once

#include <list>

#include "base/os/threads.h"
#include "collect/devices/options.h"
#include "collect/power/counters.h"

namespace crossjack {

// Turns readings of power into energy. Each stands until the next, or until it is too old.
class PowerIntegral {
 public:
  void note(Figure watts, Timestamp now, Seconds good_for);
  // Since the last call. Unknown if some of that time had no reading.
  Figure take(Timestamp now);
  [[nodiscard]] Figure watts() const { return watts_; }

 private:
  void advance(Timestamp now);

  Figure watts_;
  Timestamp good_until_ = 0;
  Timestamp at_ = 0;
  Figure joules_;
};

// The node's meters of energy, best first. Slow ones are read on threads of their own.
class NodeMeter {
 public:
  struct Metered {
    double joules = 0;
    std::string meter;
    bool includes_gpus = false;
  };

  NodeMeter(const EnergyOptions& options, const std::string& root, const Clock& clock);

  // Since the last call, by the best meter that knows.
  std::optional<Metered> take(Timestamp now);
  [[nodiscard]] bool is_empty() const { return meters_.empty(); }
  [[nodiscard]] bool has_counters() const;
  [[nodiscard]] std::vector<std::string> problems() const;
  [[nodiscard]] std::vector<Sensor> sensors(const Dir& root) const;

 private:
  struct Polled {
    PowerIntegral integral;
    double nodes = 1;
    std::string problem;
  };
  struct Meter {
    std::string name;
    bool includes_gpus = false;
    std::vector<EnergyCounter> counters;
    std::vector<Figure> counts;
    bool moves = false;  // A virtual machine can have counters that never do.
    std::shared_ptr<Guarded<Polled>> polled;
    std::optional<Periodic> thread;
  };

  void add_polled(const std::string& name, std::function<ChassisPower()> read, Seconds interval,
                  const Clock& clock);
  static Figure take_counted(Meter& meter, Seconds elapsed);

  std::list<Meter> meters_;
  Timestamp taken_at_ = 0;
};

}  // namespace crossjack
