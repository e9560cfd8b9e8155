#pragma once

#include "schedulers/job_locator.h"

namespace crossjack {

// If that process is a condor_starter. Any process can take the name, so it must also be root's or our
// user's.
std::optional<Supervisor> starter_at(const Dir& proc, pid_t pid);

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

// For the agent, which is root. The job can write anything into its sandbox, so only the cookie is taken from
// there, and the port only if the starter listens on it.
std::optional<ChirpAddress> chirp_address_of(const Dir& proc, const Supervisor& starter);

}  // namespace crossjack
