#pragma once

#include <string>
#include <vector>
#include "model/report.h"

namespace crossjack {

// A script with a request put into it. Lines are changed in place, or added after the last changed one.
struct ScriptEdit {
  std::vector<std::string> fix;  // The lines that are new.
  // Each line has its ending.
  std::vector<std::string> before;
  std::vector<std::string> after;
  std::vector<std::string> notes;
};

// A batch script or a submit file, with one request.
class JobScript {
 public:
  static constexpr std::size_t largest = 4 << 20;

  JobScript() = default;
  JobScript(const JobScript&) = delete;
  JobScript& operator=(const JobScript&) = delete;
  virtual ~JobScript() = default;

  // The name that its jobs get.
  [[nodiscard]] virtual std::string job_name(const std::string& path) const = 0;
  // By which its past runs may be recognised when they have other names.
  [[nodiscard]] virtual Figure time_limit() const { return std::nullopt; }
  // Whether the command that submits it can override its request.
  [[nodiscard]] virtual bool can_be_overridden() const { return false; }

  // Whether the run had the CPUs, nodes and GPUs that it asks for. `command_line` is that of an earlier
  // submission of it.
  [[nodiscard]] virtual bool has_shape_of(const Report& run, const Submission& command_line) const = 0;
  // The run, had it asked for the memory and time that the script does now.
  [[nodiscard]] virtual Report as_asked(Report run) const = 0;
  // Adds what the script shows of how a job asked, where records lack that. False if it adds nothing.
  virtual bool add_terms_to(Submission& /*submission*/) const { return false; }

  [[nodiscard]] virtual ScriptEdit edit(const Request& request, Report next) const = 0;
};

}  // namespace crossjack
