#include "schedulers/htcondor/script.h"

#include <filesystem>
#include "base/error.h"
#include "base/text.h"
#include "schedulers/htcondor/dialect/dialect.h"
#include "schedulers/htcondor/submit_file.h"

namespace crossjack::condor {
namespace {

// Unknown for a macro or an expression.
Figure amount_in(std::string_view command, const std::optional<std::string>& value) {
  if (!value) return std::nullopt;
  return command == "request_memory" ? parse_size(*value, mebibyte) : to_number<double>(*value);
}

// The next job asks for what the file says now.
void take_request(Report& next, const SubmitFile& file) {
  const auto amount = [&](const char* command) { return amount_in(command, file.value(command)); };
  next.nodes.clear();
  // The slot that it was given is the measure as long as it asks for the same.
  const auto& had = next.submission.options;
  const Figure memory = amount("request_memory");
  if (memory &&
      !(had.contains("request_memory") && parse_size(had.at("request_memory"), mebibyte) == memory &&
        next.memory.allocated_bytes < 2 * *memory + 128 * mebibyte))
    next.memory.allocated_bytes = memory;
  for (const char* limit : {"allowed_execute_duration", "allowed_job_duration"})
    if (amount(limit)) next.time_limit_seconds = amount(limit);
}

bool has_cpus_of(const SubmitFile& file, const Report& run) {
  const auto fits = [&](const char* command, Figure had) {
    const Figure asked = amount_in(command, file.value(command));
    return !asked || asked == had;
  };
  return fits("request_cpus", run.cpu.requested) && fits("request_gpus", run.gpu.allocated);
}

class CondorScript final : public JobScript {
 public:
  explicit CondorScript(SubmitFile file) : file_(std::move(file)) {}

  [[nodiscard]] std::string job_name(const std::string& /*path*/) const override {
    const std::string program = std::filesystem::path(file_.value("executable").value_or("")).filename();
    std::string name = file_.value("batch_name").value_or(file_.value("description").value_or(program));
    std::erase(name, '"');
    return name;
  }

  [[nodiscard]] bool has_shape_of(const Report& run, const Submission& /*command_line*/) const override {
    return has_cpus_of(file_, run);
  }

  [[nodiscard]] Report as_asked(Report run) const override {
    take_request(run, file_);
    return run;
  }

  [[nodiscard]] ScriptEdit edit(const Request& request, Report next) const override {
    ScriptEdit edit{.before = file_.lines()};
    SubmitFile file = file_;
    for (const SubmitCommand& command : submit_commands_for(request, next)) {
      const auto had = file.value(command.name);
      const Figure old_amount = amount_in(command.name, had);
      if (old_amount && old_amount == amount_in(command.name, command.value)) continue;
      edit.fix.push_back(command.line());
      if (had && !old_amount) {
        edit.notes.push_back(fmt::format(
            "Its {} is a macro or an expression, so the file is left as it is there. Have it give {}.",
            command.name, command.value));
      } else {
        file.set(command.name, command.value);
      }
    }
    edit.after = file.lines();
    return edit;
  }

 private:
  SubmitFile file_;
};

}  // namespace

std::unique_ptr<JobScript> script_in(const std::string& text, const std::string& path) {
  SubmitFile file(text);
  const bool is_program =
      text.starts_with("#!") && text.substr(0, text.find('\n')).find("condor_submit") == std::string::npos;
  if (is_program || (!file.has_queue() && !file.value("executable"))) return nullptr;
  if (file.changes_request())
    throw Error("{} queues jobs with different requests; `crossjack job ID` has advice for each kind", path);
  return std::make_unique<CondorScript>(std::move(file));
}

std::unique_ptr<JobScript> script_like(const Report& job) {
  std::string text;
  for (const auto& [name, value] : job.submission.options) text += SubmitCommand{name, value}.line() + "\n";
  return std::make_unique<CondorScript>(SubmitFile(text + "queue\n"));
}

}  // namespace crossjack::condor
