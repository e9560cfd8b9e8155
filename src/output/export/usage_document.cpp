#include "output/export/usage_document.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/report/gpu_use.h"
#include "analysis/report/lost_end.h"
#include "analysis/report/lost_step.h"
#include "base/text.h"

namespace crossjack::views {
namespace {

using Fields = nlohmann::ordered_json;

// Unknown figures and empty texts are left out.
struct FieldWriter {
  Fields& fields;
  std::string_view prefix;

  [[nodiscard]] Fields& field(const char* name) const { return fields[fmt::format("{}{}", prefix, name)]; }

  void text(const char* name, std::string_view value) const {
    constexpr std::size_t longest = 1000;
    if (!value.empty()) field(name) = printable(value.substr(0, longest));
  }
  void whole(const char* name, Figure value) const {
    if (value && std::abs(*value) < 9e18) field(name) = std::llround(*value);
  }
  void real(const char* name, Figure value) const {
    if (value && std::abs(*value) < 9e18) field(name) = std::round(*value * 1e6) / 1e6;
  }
};

std::string source_of(const Report& report, const char* figure) {
  const auto found = report.sources.find(figure);
  return found == report.sources.end() ? "" : found->second;
}

// Accounting rests on the scheduler's record, or where that has none on an agent's whole measurement, and
// never on what a job says of itself.
CpuUse accounted_cpu(const Run& run, const Report& report) {
  const auto lost = report.resized ? std::nullopt : lost_step_of(run);
  const bool lacks_a_step = lost && !lost->is_in_cpu_time;
  const bool is_incomplete =
      run.cpu_seconds.value_or(0) == 0 || report.resized || lacks_a_step || has_lost_end(run);
  if (is_incomplete && source_of(report, "cpu") == source::agent && report.coverage >= 0.98)
    return report.cpu;
  if (lacks_a_step) return {};
  return {.seconds = run.cpu_seconds,
          .user_seconds = run.cpu_user_seconds,
          .system_seconds = run.cpu_system_seconds};
}

void write_record(const FieldWriter& out, const Run& run, const Report& report) {
  out.whole("RecordTime", run.ended_at);
  out.text("Scheduler", std::string(run.scheduler->name));
  out.text("ScheddName", run.cluster);
  out.text("JobId", run.id);
  if (std::string_view id = run.id; run.scheduler->has_job_clusters) {
    out.whole("ClusterId", to_number<double>(take_until(id, '.')));
    out.whole("ProcId", to_number<double>(id));
  }
  out.text("JobName", run.name);
  out.text("Owner", run.user.empty() && run.uid ? std::to_string(*run.uid) : run.user);
  out.text("ProjectName", run.account);
  out.text("x509UserProxyVOName", run.virtual_organization);
  out.text("Partition", run.partition);
  out.text("NodeList", run.node_list);
  out.whole("NodeCount", run.nodes);
  out.text("State", std::string(name_of(run.state)));
  if (run.signal > 0.0) {
    out.whole("ExitSignal", run.signal);
  } else {
    out.whole("ExitCode", run.exit_code);
  }
  out.whole("QDate", report.submit_time);
  out.whole("JobStartDate", run.started_at);
  // Where Slurm missed the end, the report has the one that agents measured, or no running time.
  out.whole("CompletionDate", run.scheduler->numbers_attempts ? run.ended_at : report.end_time);
  out.whole("RemoteWallClockTime",
            run.scheduler->numbers_attempts
                ? run.elapsed_seconds.value_or(run.ended_at.value_or(0) - run.started_at.value_or(0))
                : report.elapsed_seconds);
  const CpuUse cpu = accounted_cpu(run, report);
  out.real("TotalCpu", cpu.seconds);
  out.real("RemoteUserCpu", cpu.user_seconds);
  out.real("RemoteSysCpu", cpu.system_seconds);
  out.whole("CpusProvisioned", run.cpus);
  out.whole("MemoryProvisioned", ratio(run.memory_bytes, mebibyte));
  out.whole("GpusProvisioned", gpus_held(run, report));
}

void write_figures(const FieldWriter& out, const Report& report) {
  out.real("Coverage", report.coverage);
  out.real("CpuSeconds", report.cpu.seconds);
  out.real("CpuEfficiency", report.cpu.efficiency);
  out.text("CpuSource", source_of(report, "cpu"));
  out.whole("MemoryPeakBytes", report.memory.peak_bytes);
  out.real("MemoryEfficiency", report.memory.efficiency);
  out.text("MemorySource", source_of(report, "memory"));
  out.whole("ReadBytes", report.io.read_bytes);
  out.whole("WrittenBytes", report.io.write_bytes);
  out.real("GpuUtilization", report.gpu.utilization);
  out.whole("GpuMemoryPeakBytes", report.gpu.memory_peak_bytes);
  out.text("GpuSource", source_of(report, "gpu"));
  out.real("EnergyWattHours", report.energy.watt_hours);
  out.real("GpuWattHours", report.energy.gpu_watt_hours);
  out.text("EnergyMethod", report.energy.method);
  out.text("EnergySource", source_of(report, "energy"));
  out.real("Co2Grams", report.energy.co2_grams);
  out.whole("LostSeconds", report.lost_seconds);
  // Only the rule, since a finding's message may name programs and paths.
  if (!report.findings.empty()) out.text("Finding", report.findings.front().rule);
}

void hide_user(Fields& fields, const Sender& sender) {
  fields.erase("JobName");
  if (!fields.contains("Owner")) return;
  const std::string user = fields["Owner"];
  const std::string pseudonym = sender.pseudonym(user);
  fields["Owner"] = pseudonym;
  // A personal account, or HTCondor's "group.user".
  if (const std::string account = fields.value("ProjectName", ""); ("." + account).ends_with("." + user))
    fields["ProjectName"] = account.substr(0, account.size() - user.size()) + pseudonym;
}

}  // namespace

UsageDocument usage_document(const Run& run, const Report& report, bool is_first_run) {
  Fields fields;
  const FieldWriter out{fields, ""};
  out.text("GlobalJobId", run.global_id.empty()
                              ? fmt::format("{}#{}#{:.0f}", run.cluster, run.id, run.submitted_at)
                              : run.global_id);
  write_record(out, run, report);
  out.whole("Njobs", is_first_run ? 1 : 0);
  write_figures({fields, own_field_prefix}, report);
  return {fields["GlobalJobId"].get<std::string>(), fields.dump()};
}

Fields as_sent(const UsageDocument& document, const Sender& sender) {
  Fields fields = Fields::parse(document.json);
  const FieldWriter out{fields, ""};
  if (!fields.contains("x509UserProxyVOName")) out.text("x509UserProxyVOName", sender.virtual_organization);
  out.text("SiteName", sender.site);
  if (sender.pseudonym) hide_user(fields, sender);
  return fields;
}

std::string bulk_item(const UsageDocument& document, const Sender& sender) {
  return bulk_action("create", document, sender);
}

std::string bulk_action(const char* name, const UsageDocument& document, const Sender& sender) {
  const Fields fields = as_sent(document, sender);
  // condor_adstash's own id, so that an index which both fill has a completed job once.
  const std::string id = fmt::format("{}#{}", document.id, fields.value("RecordTime", std::int64_t{0}));
  const Fields action{{name, {{"_index", sender.index}, {"_id", id}}}};
  return fmt::format("{}\n{}\n", action.dump(), fields.dump());
}

// Left to itself, an index takes times for plain numbers, and the first job's name may pass for a date.
std::string bulk_index_definition() {
  return R"({"mappings": {"date_detection": false, "dynamic_templates": [
{"dates": {"match": "*Date", "mapping": {"type": "date", "format": "epoch_second"}}},
{"texts": {"match_mapping_type": "string", "mapping": {"type": "keyword", "ignore_above": 1000}}},
{"reals": {"match_mapping_type": "double", "mapping": {"type": "double"}}}],
"properties": {"RecordTime": {"type": "date", "format": "epoch_second"}}}})";
}

}  // namespace crossjack::views
