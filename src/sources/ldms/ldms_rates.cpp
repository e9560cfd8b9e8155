#include "sources/ldms/ldms_rates.h"

#include <algorithm>

#include "base/error.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "sources/ldms/samples.h"

namespace crossjack {
namespace {

using TimeSeries = std::map<Timestamp, double>;

// A counter that falls has been reset, and that stretch is left out.
Figure mean_rate_of(const TimeSeries& series, bool is_cumulative) {
  double sum = 0;
  double weight = 0;
  for (auto each = series.begin(); each != series.end(); ++each) {
    if (!is_cumulative) {
      sum += each->second;
      ++weight;
    } else if (each != series.begin() && each->second >= std::prev(each)->second) {
      sum += each->second - std::prev(each)->second;
      weight += each->first - std::prev(each)->first;
    }
  }
  return ratio(sum, weight);
}

}  // namespace

LdmsRates::LdmsRates(const Settings& settings)
    : paths_(settings.list("ldms.paths")), is_cumulative_(settings.is_on("ldms.cumulative")) {
  constexpr std::array<std::pair<const char*, const char*>, 2> names{
      {{"ldms.flops", "ldms.node_gflops"}, {"ldms.bytes", "ldms.node_gbytes"}}};
  for (std::size_t i = 0; i < names.size(); ++i) {
    std::string_view text = settings.text(names[i].first);
    sources_[i].metric = trim(take_until(text, '*'));
    sources_[i].scale = text.empty() ? 1 : to_number<double>(trim(text)).value_or(0);
    if (sources_[i].scale <= 0)
      throw UsageError("{} must be NAME or NAME*FACTOR, such as flops_any*1e9", names[i].first);
    for (const auto& [where, keys] : settings.items(names[i].second))
      for (const auto& [partition, value] : keys)
        if ((sources_[i].peaks[partition] = to_number<double>(value).value_or(0) * 1e9) <= 0)
          throw UsageError("{}: {} takes a number with no unit, not '{}'", where, names[i].second,
                           value.substr(0, 40));
  }
  if (sources_[0].metric.empty() != sources_[1].metric.empty())
    throw UsageError("ldms.flops and ldms.bytes go together; set both");
}

NodeRates LdmsRates::read(const Run& run, NodeSize size, Timestamp now) const {
  constexpr Seconds handover = 2;
  ldms::Wanted wanted{allocation_span(run, now), {}, {sources_[0].metric, sources_[1].metric}};
  for (const std::string& name : nodes_of(run)) wanted.nodes.emplace(short_host_name(name));
  std::map<std::string, std::array<TimeSeries, 2>> nodes;
  Figure cpus;
  bool had_other_job = false;
  for (const std::string& path : paths_)
    ldms::read_path(path, wanted, [&](const ldms::NodeSample& sample) {
      raise_to(cpus, sample.reading["cpus"]);
      had_other_job |= sample.job_id > 0.0 && sample.job_id != to_number<double>(run.raw_id) &&
                       sample.time > wanted.span.from + handover && sample.time < wanted.span.to - handover;
      for (std::size_t i = 0; i < sources_.size(); ++i)
        if (const Figure value = sample.others[i])
          nodes[sample.node][i][sample.time] = *value * sources_[i].scale;
    });

  NodeRates rates;
  double counted = 0;
  for (const auto& [name, series] : nodes) {
    const Figure flops = mean_rate_of(series[0], is_cumulative_);
    const Figure bytes = mean_rate_of(series[1], is_cumulative_);
    if (!flops || !bytes) continue;
    ++counted;
    rates.flops_per_second += (*flops - rates.flops_per_second) / counted;
    rates.bytes_per_second += (*bytes - rates.bytes_per_second) / counted;
  }
  if (counted == 0)
    throw Error("LDMS has no {} and {} of its nodes and time", sources_[0].metric, sources_[1].metric);
  if (size.cpus) cpus = size.cpus;
  if (!cpus) throw Error("it is unknown whether it had whole nodes; set advice.node_cpus");
  const auto node_count = static_cast<double>(wanted.nodes.size());
  if (had_other_job || !(ratio(run.cpus, node_count) >= cpus))
    throw Error("LDMS measures whole nodes, and it shared its own");
  rates.coverage = counted / node_count;
  for (const std::string& key : {std::string("default"), run.partition, run.cluster + "/" + run.partition}) {
    if (sources_[0].peaks.contains(key)) rates.peak_flops_per_second = sources_[0].peaks.at(key);
    if (sources_[1].peaks.contains(key)) rates.peak_bytes_per_second = sources_[1].peaks.at(key);
  }
  return rates;
}

void LdmsRates::add_to(Job& job, const std::function<NodeSize(const Run&)>& node_size_of) const {
  MeasuredRun& run = job.parts.front().back();
  if (paths_.empty() || sources_[0].metric.empty() || job.parts.size() > 1 || !run.record.started_at ||
      run.record.undated)
    return;
  try {
    run.rates = read(run.record, node_size_of(run.record), job.now);
  } catch (const Error& error) {
    run.hints.push_back(fmt::format("It has no roofline: {}.", error.what()));
  }
}

}  // namespace crossjack
