#include "programs/alerts/compat/job_dump.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "analysis/alerts/measures.h"
#include "analysis/usage/facts.h"
#include "base/os/files.h"
#include "output/escapes.h"

namespace crossjack::alerts {

JobDump::JobDump(std::string path, Aliases& aliases)
    : path_(std::move(path)),
      aliases_(aliases),
      file_(open_file(path_, O_WRONLY | O_CREAT | O_TRUNC)),
      text_(
          "jobid,user,account,cluster,partition,qos,state,submit,start,end,elapsed_seconds,time_limit_"
          "seconds,nodes,cores,gpus,"
          "cpu_seconds,used_bytes,allocated_bytes,idle_nodes,gpu_pct,idle_gpus\n") {}

void JobDump::add(const Origin& origin, const JobFacts& job) {
  const auto alias = [&](const std::string& name) {
    return aliases_.try_emplace(name, aliases_.size() + 1).first->second;
  };
  const auto time = [](std::uint32_t seconds) {
    return seconds == 0 ? unmeasured : static_cast<double>(seconds);
  };
  text_ += fmt::format("{},u{},a{},{},{},{},{}", views::csv_text(job.id.view()), alias(origin.user),
                       alias(origin.account), views::csv_text(origin.cluster),
                       views::csv_text(origin.partition), views::csv_text(origin.qos), code_of(job.state));
  for (const double figure : std::initializer_list<double>{
           time(job.submitted_at), time(job.started_at), time(job.ended_at), job.elapsed, job.time_limit,
           job.nodes, job.cores, job.gpus, job.cpu_seconds, job.used_bytes, job.allocated_bytes,
           job.idle_nodes, job.gpu_percent, job.idle_gpus})
    text_.append(",").append(std::isnan(figure) ? "" : plain(figure));
  text_ += '\n';
  if (text_.size() > 1 << 16) finish();
}

void JobDump::finish() { write_all(file_, std::exchange(text_, {}), path_); }

}  // namespace crossjack::alerts
