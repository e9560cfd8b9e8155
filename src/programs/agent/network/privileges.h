#pragma once

namespace crossjack::network {

// For a process that still has one thread. Root becomes the user crossjack-agent, or else nobody, with no
// groups. Any user loses all capabilities and the means to gain more, and others of its uid cannot read its
// memory. Throws an Error if any of that fails.
void give_up_privileges();

}  // namespace crossjack::network
