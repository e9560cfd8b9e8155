#pragma once

#include <string>

#include "model/report.h"
#include "programs/wrap/sandbox.h"

namespace crossjack::chirp {

// The stretches of a job that exits to checkpoint. The starter then runs a new wrapper in the same sandbox,
// so each one leaves its figures in a file there. That is in a subdirectory, which HTCondor sends neither
// with a checkpoint nor with the job's output. If the file cannot be written, stretches stay apart.
class Stretches {
 public:
  // Notes that a stretch has begun.
  Stretches(const Sandbox& sandbox, const std::string& program);

  // Of the stretch that is running. False, with no change, unless there are earlier ones and all are known.
  bool add_earlier_to(Report& stretch) const;

  // Call it after add_earlier_to(), with the figures of this stretch alone.
  void save(const Report& stretch) const;

 private:
  void append(const std::string& line) const;

  std::string path_;
};

}  // namespace crossjack::chirp
