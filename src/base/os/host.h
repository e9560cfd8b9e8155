#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>

#include "base/os/fd.h"

// This process and the machine that it runs on.

namespace crossjack {

std::string host_name();                                   // Up to the first dot.
std::string usual_socket_path();                           // The agent's.
std::optional<std::string> environment(const char* name);  // Nothing when unset or empty.
std::optional<std::string> user_name(std::uint32_t uid);
std::string user_name_or_number(std::uint32_t uid);
std::optional<std::uint32_t> user_id(const std::string& name);
std::string path_beside_this_program(const std::string& name);
std::string to_hex(std::string_view bytes);
std::string random_hex(std::size_t bytes);

// Raises the limit on open files as far as allowed, and returns it.
std::size_t raise_file_limit();

// Blocks the signals in this thread, and in those it starts, and returns a descriptor that reads them.
Fd signal_descriptor(std::initializer_list<int> signals);

}  // namespace crossjack
