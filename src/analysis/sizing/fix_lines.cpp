#include "analysis/sizing/fix_lines.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/sizing/sizing.h"
#include "analysis/sizing/submit_lines.h"
#include "base/text.h"

namespace crossjack::findings {
namespace {

std::string whole(double number) { return fmt::format("{:.0f}", number); }

// The job's own tasks may be more than its steps show: mpirun's ranks, or one for each GPU.
void keep_tasks(Request& request, const Report& job, Figure had_tasks, Figure had_per_task) {
  const Figure cpus = request.cpus();
  if (!cpus || !had_tasks || !had_per_task || request.tasks >= had_tasks) return;
  if (job.gpu.allocated > 0.0) {
    request.tasks = had_tasks;
    request.cpus_per_task = std::ceil(*cpus / *had_tasks);
  } else if (request.cpus_per_task > had_per_task && cpus < job.cpu.allocated) {
    request.tasks = std::ceil(*cpus / *had_per_task);
    request.cpus_per_task = had_per_task;
  }
}

void add_shape(std::vector<Option>& options, Request request, const Report& job, Figure gpus) {
  const auto& given = job.submission.options;
  const auto number = [&](const char* name) {
    return given.contains(name) ? to_number<double>(given.at(name)) : std::nullopt;
  };
  const double nodes = request.nodes.value_or(node_count(job));
  const bool per_node = given.contains("ntasks-per-node");
  // Tasks times CPUs for each is all that Slurm records, so one that is given tells the other.
  Figure had_tasks =
      per_node && number("ntasks-per-node") ? *number("ntasks-per-node") * node_count(job) : number("ntasks");
  Figure had_per_task = number("cpus-per-task");
  if (!had_tasks) had_tasks = ratio(cpus_asked_for(job), had_per_task);
  if (!had_per_task) had_per_task = ratio(cpus_asked_for(job), had_tasks);
  keep_tasks(request, job, had_tasks, had_per_task);
  // Unless it is given, the number of tasks is that of nodes.
  const bool follows_nodes = request.nodes && !per_node && !given.contains("ntasks");
  if (follows_nodes && !request.tasks) request.tasks = had_tasks;

  if (request.cpus() && given.contains("cpus-per-gpu") && job.gpu.allocated > 0.0) {
    options.push_back({"cpus-per-gpu", whole(std::ceil(ratio(request.cpus(), gpus).value_or(1)))});
  } else if (request.cpus_per_task && request.cpus_per_task != had_per_task) {
    options.push_back({"cpus-per-task", whole(*request.cpus_per_task)});
  }
  if (request.tasks && (request.tasks != had_tasks || follows_nodes) &&
      (!per_node || given.contains("ntasks")))
    options.push_back({"ntasks", whole(*request.tasks)});
  if (const Figure tasks = request.tasks ? request.tasks : had_tasks;
      per_node && tasks && (request.tasks || request.nodes))
    if (const double each = std::ceil(*tasks / nodes); each != number("ntasks-per-node"))
      options.push_back({"ntasks-per-node", whole(each)});
  if (request.nodes) options.push_back({"nodes", whole(nodes)});
}

void add_memory(std::vector<Option>& options, const Request& request, const Report& job, Figure all_gpus) {
  const auto& given = job.submission.options;
  if (!request.memory_bytes) return;
  const bool per_cpu =
      given.contains("mem-per-cpu") || (job.submission.memory_per_cpu_bytes && !given.contains("mem"));
  if (const Figure gpus = ratio(all_gpus, node_count(job)); given.contains("mem-per-gpu") && gpus >= 1.0) {
    options.push_back(
        {"mem-per-gpu", memory_value(round_up_memory(*request.memory_bytes / std::floor(*gpus)))});
  } else if (per_cpu && request.memory_per_cpu_bytes) {
    options.push_back({"mem-per-cpu", memory_value(*request.memory_per_cpu_bytes)});
  } else {
    options.push_back({"mem", memory_value(*request.memory_bytes)});
  }
}

// "a100:2" or "gpu:a100:2,nvme:1", with the GPUs' entry changed.
std::string with_gpus(std::string_view list, std::string_view prefix, std::string type, double count) {
  std::vector<std::string> entries;
  for (const auto entry : split(list, ',')) {
    auto rest = after_prefix(entry, prefix);
    if (!rest) entries.emplace_back(entry);
    if (rest && rest->starts_with(':')) rest->remove_prefix(1);
    if (const auto first = rest ? take_until(*rest, ':') : ""; type.empty() && !all_digits(first))
      type = first;
  }
  std::vector<std::string> parts{std::string(prefix), type, whole(count)};
  std::erase(parts, "");
  entries.insert(entries.begin(), join(parts, ":"));
  std::erase(entries, "");
  return join(entries, ",");
}

void add_gpus(std::vector<Option>& options, const Request& request, const Report& job) {
  const auto& given = job.submission.options;
  if (!request.gpus) return;
  const double in_all = *request.gpus * node_count(job);
  const std::string& type = request.gpu_type.empty() ? job.submission.gpu_type : request.gpu_type;
  const std::size_t before = options.size();
  for (const auto& [name, count] : {std::pair("gpus", in_all), std::pair("gpus-per-node", *request.gpus),
                                    std::pair("gpus-per-task", std::ceil(in_all / task_count(job)))})
    if (given.contains(name)) options.push_back({name, with_gpus(given.at(name), "", type, count)});
  const std::string gres = given.contains("gres") ? given.at("gres") : "";
  if (options.size() == before || gres.find("gpu") != std::string::npos)
    options.push_back({"gres", with_gpus(gres, "gpu", type, *request.gpus)});
  std::erase_if(options, [&](const Option& option) {
    return option.name.starts_with("gpus") && given.at(option.name) == option.value;
  });
}

// With fewer GPUs, what is asked for each must rise, unless another finding sets it.
void keep_shares_of_gpus(std::vector<Option>& options, double on_each_node, const Report& job,
                         const std::vector<Finding>& shown) {
  const auto& given = job.submission.options;
  const double gpus = on_each_node * node_count(job);
  if (!(gpus < job.gpu.allocated)) return;
  if (given.contains("cpus-per-gpu") &&
      std::ranges::none_of(shown, [](const Finding& each) { return each.request.cpus().has_value(); }))
    options.push_back({"cpus-per-gpu", whole(std::ceil(cpus_asked_for(job).value_or(1) / gpus))});
  if (const Figure memory = memory_per_node(job);
      memory && given.contains("mem-per-gpu") &&
      std::ranges::none_of(shown, [](const Finding& each) { return each.request.memory_bytes.has_value(); }))
    options.push_back({"mem-per-gpu", memory_value(*memory / on_each_node)});
}

// A job that asks for a signal before its limit stops then, and Slurm refuses a limit below --time-min.
Seconds usable_limit(Seconds needed, const Submission& submission) {
  const auto& given = submission.options;
  if (const auto signal = given.find("signal"); signal != given.end())
    needed += to_number<std::uint32_t>(
                  std::string_view(signal->second)
                      .substr(std::min(signal->second.find('@'), signal->second.size() - 1) + 1))
                  .value_or(60);
  return given.contains("time-min")
             ? std::max(needed, to_number<std::uint32_t>(given.at("time-min")).value_or(0) * minute)
             : needed;
}

void keep_throttle(std::string& line, const Submission& submission) {
  const auto array = submission.options.find("array");
  if (line.starts_with("#SBATCH --array=") && line.find('%') == std::string::npos &&
      array != submission.options.end())
    line += array->second.substr(std::min(array->second.find('%'), array->second.size()));
}

bool is_from_request(std::string_view line) {
  return std::ranges::any_of(std::array{"cpus-per-", "ntasks", "nodes", "mem", "time", "gres", "gpus"},
                             [&](std::string_view option) {
                               return after_prefix(line, "#SBATCH --").value_or("").starts_with(option);
                             });
}

void word_for_submit_file(Finding& finding, const Submission& submission) {
  std::vector<std::string> lines;
  std::ranges::transform(submit_commands_for(finding.request, submission), std::back_inserter(lines),
                         submit_line);
  std::erase_if(finding.fix, is_submit_request);
  finding.fix.insert(finding.fix.begin(), lines.begin(), lines.end());
}

}  // namespace

std::string memory_value(Bytes bytes) {
  if (std::fmod(bytes, gibibyte) == 0) return fmt::format("{:.0f}G", bytes / gibibyte);
  return fmt::format("{:.0f}M", std::ceil(bytes / mebibyte));
}

std::string time_value(Seconds limit) {
  const auto minutes = std::llround(std::ceil(limit / minute));
  const auto days = minutes / 1440;
  return fmt::format("{}{:02}:{:02}:00", days > 0 ? fmt::format("{}-", days) : "", minutes / 60 % 24,
                     minutes % 60);
}

std::vector<Option> options_for(const Request& request, const Report& job, Figure gpus) {
  std::vector<Option> options;
  if (!gpus) gpus = job.gpu.allocated;
  add_shape(options, request, job, gpus);
  add_gpus(options, request, job);
  add_memory(options, request, job, gpus);
  if (request.time_seconds)
    options.push_back({"time", time_value(usable_limit(*request.time_seconds, job.submission))});
  return options;
}

void word_fixes(Report& job) {
  // An array's figures are sums, and its request is each task's.
  const auto task =
      std::ranges::find_if(job.parts, [](const Report& part) { return part.start_time.has_value(); });
  const Report& each = task == job.parts.end() ? job : *task;
  Figure gpus;
  for (const Finding& finding : job.findings) raise_to(gpus, product(finding.request.gpus, node_count(each)));
  for (auto* list : {&job.findings, &job.more_findings}) {
    for (Finding& finding : *list) {
      if (job.on_condor()) {
        word_for_submit_file(finding, each.submission);
        continue;
      }
      std::vector<Option> options = options_for(finding.request, each, gpus);
      if (finding.request.gpus) keep_shares_of_gpus(options, *finding.request.gpus, each, job.findings);
      std::vector<std::string> lines;
      lines.reserve(options.size());
      for (const Option& option : options)
        lines.push_back(fmt::format("#SBATCH --{}={}", option.name, option.value));
      std::erase_if(finding.fix, is_from_request);
      for (std::string& line : finding.fix) keep_throttle(line, job.submission);
      finding.fix.insert(finding.fix.begin(), lines.begin(), lines.end());
    }
  }
}

}  // namespace crossjack::findings
