#pragma once

namespace crossjack::network {

// The only argument of crossjack-agent when it is the network process.
inline constexpr const char* process_argument = "network-process";

// The network process's main function. It gives up its privileges, and then serves each channel that comes
// over the socket on its standard input, until that is closed.
[[noreturn]] void serve();

}  // namespace crossjack::network
