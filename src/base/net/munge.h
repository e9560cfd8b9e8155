#pragma once

#include <cstdint>
#include <optional>
#include <string>

// MUNGE credentials, each good for one request. Both calls throw an Error that names MUNGE's reason. An empty
// `socket` is munged's usual one.

namespace crossjack {

// Proves who we are to whoever is asked for `target`; with `reader`, only to that user.
std::string make_munge_credential(const std::string& target, std::optional<std::uint32_t> reader,
                                  const std::string& socket);

// The uid that made the credential. It must have been made for this target, so that one meant for
// Slurm or for another request is no good.
std::uint32_t check_munge_credential(const std::string& credential, const std::string& target,
                                     const std::string& socket);

}  // namespace crossjack
