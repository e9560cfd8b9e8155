#pragma once

#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "base/os/fd.h"
#include "base/units.h"
#include "collect/roofline/counts.h"

// A program marks a region's begin or end by sending "+NAME" or "-NAME" to the socket that CROSSJACK_MARKS
// names, and waiting until we hang up. It also calls ctermid(), which does nothing, and at which Valgrind
// saves its counts.

namespace crossjack::roofline {

inline constexpr const char* marking_function = "ctermid";

struct Mark {
  pid_t pid = 0;
  bool begins = false;
  std::string name;
  Seconds time = 0;
  Seconds cpu_seconds = 0;  // Of its process.
  Counts counts;            // So far.
};

class MarkListener {
 public:
  // Sets the variable for commands that start from now on.
  explicit MarkListener(const std::string& path);

  // Once the command has started, since it starts a thread.
  void start(std::function<Counts()> counts_so_far);
  std::vector<Mark> finish();

 private:
  void take(const Fd& caller, const std::function<Counts()>& counts_so_far);

  Fd socket_;
  std::vector<Mark> marks_;
  std::jthread thread_;
};

struct Region {
  Counts counts;
  Seconds seconds = 0;  // In which any process was in it.
  Seconds cpu_seconds = 0;
  double calls = 0;
};

// By name. The marks' counts are either of their own process, or of all.
std::map<std::string, Region> regions_in(const std::vector<Mark>& marks, bool counted_by_process);

}  // namespace crossjack::roofline
