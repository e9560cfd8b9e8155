#include "programs/cli/script_advice.h"

#include <unistd.h>

#include <filesystem>

#include "analysis/sizing/fix_lines.h"
#include "analysis/sizing/sizing.h"
#include "base/os/files.h"
#include "base/os/host.h"
#include "base/text.h"
#include "programs/cli/own_script.h"
#include "programs/cli/submit_advice.h"
#include "schedulers/slurm/sbatch_options.h"

namespace crossjack {
namespace {

using Options = std::map<std::string, std::string>;

std::string value_in(const Options& options, const char* name) {
  return options.contains(name) ? options.at(name) : "";
}

// Whether the run had the CPUs and nodes that the options ask for, as far as they tell.
bool has_shape_of(const Options& options, const Report& run) {
  const auto number = [&](const char* name) -> Figure {
    return to_number<std::uint32_t>(value_in(options, name));
  };
  const Figure nodes = number("nodes");
  Figure tasks = number("ntasks");
  if (const Figure each = number("ntasks-per-node"); !tasks && each)
    tasks = *each * findings::node_count(run);
  if (nodes && run.node_count && nodes != run.node_count) return false;
  if ((!tasks && !number("cpus-per-task")) || options.contains("cpus-per-gpu")) return true;
  const double cpus = tasks.value_or(findings::node_count(run)) * number("cpus-per-task").value_or(1);
  // Without ReqCPUS on record, a request may have been rounded up to whole cores.
  return run.cpu.requested == cpus || run.cpu.allocated == cpus ||
         (!run.cpu.requested && run.cpu.allocated == 2 * cpus && cpus == 1);
}

// A run that asked for the time and memory in these options.
Report as_asked(Report run, const Options& options) {
  for (NodeReport& node : run.nodes) node.memory.allocated_bytes.reset();
  if (options.contains("exclusive")) run.submission.options["exclusive"] = "";
  if (options.contains("time")) run.time_limit_seconds = slurm::parse_time_limit(options.at("time"));
  for (const auto& [name, times] :
       {std::pair("mem", Figure(findings::node_count(run))), std::pair("mem-per-cpu", run.cpu.allocated),
        std::pair("mem-per-gpu", run.gpu.allocated)})
    if (const Figure size = parse_size(value_in(options, name), mebibyte); size > 0.0 && times > 0.0)
      run.memory.allocated_bytes = *size * *times;
  return run;
}

Runs jobs_of(const std::vector<Report>& jobs, const std::string& user) {
  Runs runs;
  for (const Report& job : jobs)
    if (job.user == user) runs.push_back(&job);
  return runs;
}

// The request as it was, for a job whose script is not at hand.
slurm::BatchScript stand_in_for(const Report& job) {
  slurm::BatchScript script("");
  Request asked{.memory_bytes = findings::memory_per_node(job),
                .memory_per_cpu_bytes = ratio(job.memory.allocated_bytes, job.cpu.allocated),
                .time_seconds = job.time_limit_seconds};
  for (const findings::Option& option : findings::options_for(asked, job))
    script.set(option.name, option.value);
  for (const auto& [name, value] : job.submission.options)
    if (!value.empty()) script.set(name, value);
  return script;
}

bool is_same_value(const std::string& name, const std::string& left, const std::string& right) {
  if (name.starts_with("mem")) return parse_size(left, mebibyte) == parse_size(right, mebibyte);
  return name == "time" ? slurm::parse_time_limit(left) == slurm::parse_time_limit(right) : left == right;
}

// `next` has the options of its command line alone.
void apply(views::ScriptAdvice& result, slurm::BatchScript script, Report next) {
  const Options command_line = std::exchange(next.submission.options, {});
  const Options had = script.options();
  learn_options(next.submission, script);
  // The script's way of asking for memory must be kept, since sbatch refuses two.
  for (const auto& [name, value] : command_line)
    if (!name.starts_with("mem") || std::ranges::none_of(had, [](const auto& each) {
          return each.first == "mem" || each.first.starts_with("mem-per");
        }))
      next.submission.options[name] = value;
  result.before = script.lines();
  for (const auto& [name, value] : findings::options_for(result.advice.request, next)) {
    if (had.contains(name) && is_same_value(name, had.at(name), value)) continue;
    script.set(name, value);
    result.fix.push_back(fmt::format("#SBATCH --{}={}", name, value));
  }
  result.after = script.lines();
  if (result.fix.empty()) result.advice.saving = {};
  std::vector<std::string> overriding;
  for (const auto& [name, value] : command_line)
    if (name != "array" && name != "exclusive") overriding.push_back(fmt::format("--{}={}", name, value));
  if (!overriding.empty() && !result.path.empty())
    result.notes.push_back(fmt::format(
        "Its last run had {} on sbatch's command line, which beats the script. This advice is about that request.",
        join(overriding, " ")));
}

// What a script would ask for now, where the command line does not decide.
Options in_effect(const slurm::BatchScript& script, Submission submission) {
  learn_options(submission, script);
  return submission.options;
}

}  // namespace

views::ScriptAdvice advise_on_script(const std::string& path, JobSource& source, const Selection& history,
                                     const findings::Limits& limits) {
  const std::string text = read_file(path, slurm::BatchScript::largest);
  const slurm::BatchScript script(text);
  const Options options = script.options();
  if (options.empty() && text.find("#!") > 3)
    throw Error(
        "{} is not a batch script: it has neither #! nor #SBATCH lines at its top, nor a submit file's `queue`",
        path);
  if (script.is_heterogeneous())
    throw Error("{} is a heterogeneous job; `crossjack job ID` has advice for each component", path);
  Report wanted;
  wanted.submission.script = std::filesystem::absolute(path).lexically_normal();
  wanted.name =
      options.contains("job-name") ? options.at("job-name") : std::filesystem::path(path).filename().string();

  // The run that is most like the next one.
  const std::vector<Report> jobs = source.list(history);
  const auto me = user_name(::getuid());
  const auto fits = [&](const Report& run) {
    return run.start_time &&
           has_shape_of(in_effect(script, is_same_script(run, wanted) ? run.submission : Submission{}), run);
  };
  const auto likeness = [&](const Report& run) {
    const bool own = is_same_script(run, wanted) && run.start_time;
    return std::tuple(own, run.user == me, fits(run),
                      !own && run.time_limit_seconds == slurm::parse_time_limit(value_in(options, "time")),
                      &run);
  };
  const auto model = std::ranges::max_element(jobs, {}, likeness);
  const bool has_run = model != jobs.end() && model->start_time && is_same_script(*model, wanted);
  views::ScriptAdvice result{.subject = path, .path = path};
  const std::string never_run =
      fmt::format("no past run of it, or of a job named '{}', is on record", wanted.name);
  if (model == jobs.end() || !fits(*model) || (!has_run && !options.contains("time"))) {
    result.advice.declined =
        has_run ? "its past runs had other CPUs or nodes than it asks for now" : never_run;
    return result;
  }
  Report next = *model;
  if (!has_run) next.submission = {};
  next = as_asked(next, in_effect(script, next.submission));
  next.name = wanted.name;
  next.submission.script = wanted.submission.script;
  result.advice = advise_from_history(next, jobs_of(jobs, next.user), limits);
  if (!has_run && !result.advice.declined.empty()) result.advice.declined = never_run;
  apply(result, script, std::move(next));
  return result;
}

views::ScriptAdvice advise_on_job(const std::string& id, JobSource& source, Selection history,
                                  const findings::Limits& limits) {
  const Report job = source.report(id, views::Detail::summary);
  if (job.on_condor()) return advise_on_condor_job(job, source, std::move(history), limits);
  const Report& first = job.parts.empty() ? job : job.parts.front();
  if (first.id.find('+') != std::string::npos)
    throw Error("job {0} is heterogeneous; `crossjack job {0}` has advice for each component", id);
  views::ScriptAdvice result{
      .subject = fmt::format("{} {} ({})", job.parts.empty() ? "job" : "array", job.id, job.name)};
  if (!job.start_time) {
    result.advice.declined = "it has not run";
    return result;
  }
  const auto script = own_script_of(job);
  Report next = job.parts.empty() ? job : *std::ranges::find_if(job.parts, [](const Report& part) {
    return part.start_time.has_value();
  });
  if (job.parts.empty()) {
    history.mine = false;
    history.users = job.user.empty() ? std::vector<std::string>() : std::vector{job.user};
    if (history.period) history.period->from = std::min(history.period->from, *job.start_time);
    const std::vector<Report> jobs = source.list(history);
    const Runs past = jobs_of(jobs, job.user);
    // The request may have changed since this job.
    for (const Report* run : past)
      if (run->start_time && run->submit_time > next.submit_time && is_same_script(*run, job)) next = *run;
    if (script) next = as_asked(next, in_effect(*script, next.submission));
    result.advice = advise_from_history(next, past, limits);
  } else {
    result.advice = advise_from_array(job, limits);
    if (const auto swarm = std::ranges::find(job.findings, "short-jobs", &Finding::rule);
        swarm != job.findings.end())
      result.notes.push_back(
          fmt::format("{} `crossjack job {}` shows how to bundle them.", swarm->headline, job.id));
  }
  if (script) {
    const auto nearby = std::filesystem::path(job.submission.script)
                            .lexically_proximate(std::filesystem::current_path())
                            .string();
    result.path = nearby.starts_with("..") ? job.submission.script : nearby;
  }
  apply(result, script ? *script : stand_in_for(next), next);
  return result;
}

}  // namespace crossjack
