#pragma once

#include "model/json/mapping.h"

// What the JSON of findings and of `crossjack advise` share.

namespace crossjack::views {

template <>
struct Keys<Request> {
  static void list(auto& key, auto& request) {
    key.whole("nodes", request.nodes);
    key.whole("tasks", request.tasks);
    key.whole("cpus_per_task", request.cpus_per_task);
    key.whole("memory_bytes", request.memory_bytes);
    key.whole("memory_per_cpu_bytes", request.memory_per_cpu_bytes);
    key.whole("time_seconds", request.time_seconds);
    key.whole("gpus", request.gpus);
    key("gpu_type", request.gpu_type);
  }
};

template <>
struct Keys<Cost> {
  static void list(auto& key, auto& cost) {
    key("core_hours", cost.core_hours);
    key("gb_hours", cost.gb_hours);
    key("gpu_hours", cost.gpu_hours);
    key("reserved_core_hours", cost.reserved_core_hours);
    key("estimate", cost.estimate);
  }
};

}  // namespace crossjack::views
