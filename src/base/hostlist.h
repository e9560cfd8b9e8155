#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace crossjack {

inline constexpr std::size_t max_hosts = 100'000;

// "n[01-03,7],gpu1" to its names. Nothing if it is malformed or names more than max_hosts.
std::optional<std::vector<std::string>> expand_hostlist(std::string_view list);
// How many those are, at a cost that follows only the text's length.
std::optional<std::size_t> count_hosts(std::string_view list);

// The reverse, for names in the order given.
std::string compress_hostlist(const std::vector<std::string>& names);

// As above if that is short, and else the first name and a count.
std::string some_hosts(const std::vector<std::string>& names);

// A node may be known by its full name in one place and by its first label in another.
std::string_view short_host_name(std::string_view name);

// By its spelling alone.
bool is_loopback_name(std::string_view host);

}  // namespace crossjack
