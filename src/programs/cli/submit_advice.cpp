#include "programs/cli/submit_advice.h"

#include <unistd.h>

#include <filesystem>

#include "analysis/sizing/submit_lines.h"
#include "base/os/files.h"
#include "base/os/host.h"
#include "programs/cli/own_script.h"

namespace crossjack {
namespace {

// A job that is held for its limits has shown as much as one that has ended.
void count_as_ended(Report& job) {
  const auto failure = std::ranges::find(job.findings, true, &Finding::failure);
  if (failure == job.findings.end() || !job.parts.empty() || job.state == "RUNNING") return;
  job.state = failure->rule == "timeout" ? "TIMEOUT" : "OUT_OF_MEMORY";
  if (!job.end_time) job.end_time = job.start_time.value_or(0) + job.elapsed_seconds.value_or(0);
}

std::vector<Report> condor_jobs(JobSource& source, const Selection& history) {
  std::vector<Report> jobs = source.list(history);
  std::erase_if(jobs, [](const Report& job) { return !job.on_condor() || !job.start_time; });
  std::ranges::for_each(jobs, count_as_ended);
  return jobs;
}

// Unknown for a macro or an expression.
Figure amount_in(std::string_view command, const std::optional<std::string>& value) {
  if (!value) return std::nullopt;
  return command == "request_memory" ? parse_size(*value, mebibyte) : to_number<double>(*value);
}

// The next job asks for what the file says now.
void take_request(Report& next, const condor::SubmitFile& file) {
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

bool has_cpus_of(const condor::SubmitFile& file, const Report& run) {
  const auto fits = [&](const char* command, Figure had) {
    const Figure asked = amount_in(command, file.value(command));
    return !asked || asked == had;
  };
  return fits("request_cpus", run.cpu.requested) && fits("request_gpus", run.gpu.allocated);
}

void edit(views::ScriptAdvice& result, condor::SubmitFile file, const Report& next) {
  result.part_noun = next.part_noun();
  result.before = file.lines();
  for (const findings::Option& command :
       findings::submit_commands_for(result.advice.request, next.submission)) {
    const auto had = file.value(command.name);
    const Figure old_amount = amount_in(command.name, had);
    if (old_amount && old_amount == amount_in(command.name, command.value)) continue;
    result.fix.push_back(findings::submit_line(command));
    if (had && !old_amount) {
      result.notes.push_back(fmt::format(
          "Its {} is a macro or an expression, so the file is left as it is there. Have it give {}.",
          command.name, command.value));
    } else {
      file.set(command.name, command.value);
    }
  }
  result.after = file.lines();
  if (result.fix.empty()) result.advice.saving = {};
}

views::ScriptAdvice by_history(views::ScriptAdvice result, const condor::SubmitFile& file,
                               const Report& wanted, const std::vector<Report>& jobs,
                               const findings::Limits& limits) {
  const auto likeness = [&](const Report& run) {
    return std::tuple(is_same_script(run, wanted), run.user == wanted.user, has_cpus_of(file, run), &run);
  };
  const auto model = std::ranges::max_element(jobs, {}, likeness);
  if (model == jobs.end() || !is_same_script(*model, wanted)) {
    result.advice.declined =
        fmt::format("no past run of it, or of a job named '{}', is on record", wanted.name);
  } else if (!has_cpus_of(file, *model)) {
    result.advice.declined = "its past runs had other CPUs or GPUs than it asks for now";
  } else {
    Report next = *model;
    take_request(next, file);
    Runs past;
    for (const Report& job : jobs)
      if (job.user == next.user) past.push_back(&job);
    result.advice = advise_from_history(next, past, limits);
    edit(result, file, next);
  }
  return result;
}

// The request as it was, for a job whose submit file is not at hand.
condor::SubmitFile submit_file_for(const Report& job) {
  std::string text;
  for (const auto& [name, value] : job.submission.options)
    text += findings::submit_line({name, value}) + "\n";
  return condor::SubmitFile(text + "queue\n");
}

}  // namespace

std::optional<condor::SubmitFile> read_submit_file(const std::string& path) {
  const std::string text = read_file(path, condor::SubmitFile::largest);
  condor::SubmitFile file(text);
  const bool is_script =
      text.starts_with("#!") && text.substr(0, text.find('\n')).find("condor_submit") == std::string::npos;
  if (is_script || (!file.has_queue() && !file.value("executable"))) return std::nullopt;
  return file;
}

views::ScriptAdvice advise_on_submit_file(const std::string& path, const condor::SubmitFile& file,
                                          JobSource& source, const Selection& history,
                                          const findings::Limits& limits) {
  if (file.changes_request())
    throw Error("{} queues jobs with different requests; `crossjack job ID` has advice for each kind", path);
  Report wanted;
  wanted.user = user_name(::getuid()).value_or("");
  wanted.submission.script = std::filesystem::absolute(path).lexically_normal();
  wanted.name =
      file.value("batch_name")
          .value_or(file.value("description")
                        .value_or(std::filesystem::path(file.value("executable").value_or("")).filename()));
  std::erase(wanted.name, '"');
  return by_history({.subject = path, .path = path}, file, wanted, condor_jobs(source, history), limits);
}

views::ScriptAdvice advise_on_condor_job(Report job, JobSource& source, Selection history,
                                         const findings::Limits& limits) {
  const auto differs = [&](const Report& part) { return part.submission != job.parts.front().submission; };
  if (job.is_dag() || std::ranges::any_of(job.parts, differs))
    throw Error("the jobs of {0} do not share one request; `crossjack job {0}` has advice for each kind",
                job.id);
  views::ScriptAdvice result{
      .subject = fmt::format("job {}{} ({})", job.parts.empty() ? "" : "cluster ", job.id, job.name)};
  if (!job.start_time) {
    result.advice.declined = "it has not run";
    return result;
  }
  condor::SubmitFile file(own_file_of(job).value_or(""));
  if (file.has_queue() && !file.changes_request()) {
    const auto nearby = std::filesystem::path(job.submission.script)
                            .lexically_proximate(std::filesystem::current_path())
                            .string();
    result.path = nearby.starts_with("..") ? job.submission.script : nearby;
  } else {
    file = submit_file_for(job);
  }
  if (job.parts.empty()) {
    history.mine = false;
    history.users = job.user.empty() ? std::vector<std::string>() : std::vector{job.user};
    if (history.period) history.period->from = std::min(history.period->from, job.start_time.value_or(0));
    return by_history(std::move(result), file, job, condor_jobs(source, history), limits);
  }
  std::ranges::for_each(job.parts, count_as_ended);
  if (std::ranges::all_of(job.parts, &Figure::has_value, &Report::end_time))
    job.end_time = job.parts.back().end_time;
  result.advice = advise_from_array(job, limits);
  edit(result, file, job);
  return result;
}

}  // namespace crossjack
