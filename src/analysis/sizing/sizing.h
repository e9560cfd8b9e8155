#pragma once

#include <string>

#include "analysis/findings/rule.h"

// From needs to requests.

namespace crossjack::findings {

// Rounded up to a figure that a person would write.
Bytes round_up_memory(Bytes bytes);
Seconds round_up_time(Seconds duration);

double node_count(const Report& job);
double task_count(const Report& job);

// The most that any of the job's nodes was given, which is what --mem asks for.
Figure memory_per_node(const Report& job);

// What the fullest node needs, with headroom.
Figure memory_needed(const Report& job, const Limits& limits);

// A request for this much on the fullest node, where the job has the CPUs and nodes of `shape`, or its own.
Request memory_request(Bytes per_node, const Report& job, const Request& shape = {});

// The CPUs that the user is answerable for. Slurm rounds a request up to whole cores, and the other
// threads of those cores are not the user's doing.
Figure cpus_asked_for(const Report& job);

// It asked for its nodes to itself, or its partition hands out no less.
bool was_given_whole_nodes(const Report& job);
// It has every CPU of its nodes, so nobody else could use their memory.
bool fills_its_nodes(const Report& job, const Request& shape = {});

// About `wanted` CPUs, in the job's own tasks; nothing if that is no fewer than it had. With fewer CPUs can
// come less memory and a longer run, so it also asks for those where the job would otherwise fail.
std::optional<Request> fewer_cpus(const Case& given, double wanted);
// What the user must know to get them, after a blank; mostly empty.
std::string hint_for_fewer_cpus(const Report& job);

// How many times as long it would take with these CPUs.
double slowdown(const Report& job, const Request& shape);

}  // namespace crossjack::findings
