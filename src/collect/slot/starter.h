#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/os/dir.h"

namespace crossjack {

// The condor_starter that runs a job.
struct Starter {
  pid_t pid = 0;
  double started_after_boot = 0;  // Tells it from a later process with its pid.

  bool operator==(const Starter&) const = default;
};

// If that process is one. Any can take the name, so it must also be root's, or our own user's.
std::optional<Starter> starter_at(const Dir& proc, pid_t pid);

struct ChirpAddress {
  std::string host;  // In numbers.
  std::uint16_t port = 0;
  std::string cookie;
};

// From `.chirp.config`: "HOST PORT COOKIE".
std::optional<ChirpAddress> parse_chirp_config(std::string_view text);

// A file in a job's sandbox. Nothing for a link, a pipe or a device, or if it is longer; it never blocks on
// one of those.
std::optional<std::string> read_sandbox_file(const Dir& directory, const std::string& path,
                                             std::size_t longest);

// For root. The job can write anything into its sandbox, so only the cookie is taken from there, and the port
// only if the starter listens on it.
std::optional<ChirpAddress> chirp_address_of(const Dir& proc, const Starter& starter);

}  // namespace crossjack
