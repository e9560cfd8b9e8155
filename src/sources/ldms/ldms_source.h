#pragma once

#include <functional>

#include "model/job.h"

namespace crossjack {

// Gives the runs that have no measurements those of LDMS: as their own if they had their nodes to
// themselves, and else as the nodes'. What goes wrong becomes a hint.
void add_from_ldms(Job& job, const std::vector<std::string>& paths,
                   const std::function<NodeSize(const Run&)>& node_size_of);

}  // namespace crossjack
