#pragma once

#include <map>
#include <string>
#include <string_view>

// The syntax that slurm.conf, gres.conf and cgroup.conf share.

namespace crossjack::slurm {

// Removes a line, and gives it without its comment and escapes, joined with the lines that continue it.
std::string take_logical_line(std::string_view& text);

using Keys = std::map<std::string, std::string, std::less<>>;  // In lower case.

// A line's pairs of `key=value`, up to a thousand. There may be blanks around the sign, and between quotes.
Keys keys_in(std::string_view line);

// Empty if it is absent.
std::string_view value_of(const Keys& keys, std::string_view key);

}  // namespace crossjack::slurm
