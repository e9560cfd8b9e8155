#pragma once

#include <string>
#include <vector>

#include "schedulers/htcondor/node/slot_ad.h"
#include "schedulers/htcondor/node/starter.h"

namespace crossjack::chirp {

// What the starter has put into the sandbox. It is read before the job can change it.
struct Sandbox {
  std::string directory;
  ChirpAddress address;
  SlotJob slot;

  // A path for our notes on this run, in a directory that HTCondor does not transfer. Makes that directory.
  [[nodiscard]] std::string own_file(std::string_view kind, const std::string& writer = "") const;
};

// Returns once the starter has answered. Throws an Error if the command cannot be measured, or if it is not
// the job's work.
Sandbox greet_starter(const std::vector<std::string>& command);

// Puts the reason into the job's ad, in place of any figures. It is no error if that fails.
void publish_failure_to_start(const Sandbox& sandbox, const std::string& reason);

}  // namespace crossjack::chirp
