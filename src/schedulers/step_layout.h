#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace crossjack {

// For a scheduler that divides a job's cgroup into steps: the names in this tree, and of its own processes.
//
//     v2:  JOB/STEP/{DAEMON_GROUP,TASKS_GROUP/TASK}
//     v1:  JOB/STEP/TASK, with the daemon in STEP itself
struct StepLayout {
  const char* step_prefix;
  const char* holding_step;  // The step that holds the allocation open, and runs no task.
  const char* daemon_group;
  const char* tasks_group;
  const char* task_prefix;
  const char* waiting_group;  // Named like a task's group; tasks wait in it until they start.
  const char* daemon;         // Root's process that starts a step's tasks, and the site's programs.
  const char* placeholder;    // Root's process that keeps the holding step from being empty.
  // The job's id in the daemon's command line, for a cgroup whose name does not have it.
  std::optional<std::string> (*job_id_in_title)(std::string_view title);
};

}  // namespace crossjack
