#include "output/export/gracc_record.h"

#include <nlohmann/json.hpp>

#include "base/calendar_time.h"
#include "output/escapes.h"

namespace crossjack::views {
namespace {

// An element whose value is unknown is left out.
class RecordWriter {
 public:
  explicit RecordWriter(nlohmann::ordered_json fields) : fields_(std::move(fields)) {}

  [[nodiscard]] std::string text(const std::string& name) const {
    const auto found = fields_.find(name);
    if (found == fields_.end()) return "";
    return found->is_string() ? found->get<std::string>() : found->dump();
  }

  [[nodiscard]] std::string time(const char* name) const {
    if (!fields_.contains(name)) return "";
    return fmt::format("{:%Y-%m-%dT%H:%M:%S}Z", utc_calendar(fields_[name].get<double>()));
  }

  [[nodiscard]] std::string duration(const char* name) const {
    return fields_.contains(name) ? fmt::format("PT{:.3f}S", std::max(0.0, fields_[name].get<double>())) : "";
  }

  void line(std::string_view markup) { xml_.append(markup).append("\n"); }

  void element(std::string_view tag, std::string_view value, std::string_view attributes = "") {
    if (!value.empty())
      line(fmt::format("  <{0}{1}{2}>{3}</{0}>", tag, attributes.empty() ? "" : " ", attributes,
                       html_text(value)));
  }

  void resource(std::string_view name, std::string_view value) {
    element("Resource", value, fmt::format(R"(urwg:description="{}")", name));
  }

  void own_resources() {
    for (const auto& field : fields_.items())
      if (field.key().starts_with(own_field_prefix)) resource(field.key(), text(field.key()));
  }

  std::string take() { return std::move(xml_); }

 private:
  nlohmann::ordered_json fields_;
  std::string xml_;
};

void write_identities(RecordWriter& out, const std::string& record_id) {
  out.line(fmt::format(R"(  <RecordIdentity urwg:recordId="{}" urwg:createTime="{}"/>)", html_text(record_id),
                       out.time("RecordTime")));
  out.line("  <JobIdentity>");
  const std::string scheduler = out.text("Scheduler");
  out.element("GlobalJobId",
              fmt::format("{}.{}", scheduler == "htcondor" ? "condor" : scheduler, out.text("GlobalJobId")));
  out.element("LocalJobId", out.text("JobId"));
  out.line("  </JobIdentity>\n  <UserIdentity>");
  out.element("LocalUserId", out.text("Owner"));
  out.element("VOName", out.text("x509UserProxyVOName"));
  out.element("ReportableVOName", out.text("x509UserProxyVOName"));
  out.element("CommonName", out.text("Owner"));
  out.line("  </UserIdentity>");
}

// GRACC adds up all of a record's CpuDurations.
void write_cpu_time(RecordWriter& out) {
  if (out.text("RemoteUserCpu").empty() || out.text("RemoteSysCpu").empty())
    return out.element("CpuDuration", out.duration("TotalCpu"));
  out.element("CpuDuration", out.duration("RemoteUserCpu"), R"(urwg:usageType="user")");
  out.element("CpuDuration", out.duration("RemoteSysCpu"), R"(urwg:usageType="system")");
}

}  // namespace

std::string gracc_record(const UsageDocument& document, const Sender& sender) {
  RecordWriter out(as_sent(document, sender));
  out.line(
      R"(<JobUsageRecord xmlns="http://www.gridforum.org/2003/ur-wg" xmlns:urwg="http://www.gridforum.org/2003/ur-wg">)");
  write_identities(out, document.id);
  out.element("Status", out.text("ExitCode"));
  out.element("WallDuration", out.duration("RemoteWallClockTime"));
  write_cpu_time(out);
  out.element("QueueTime", out.time("QDate"));
  out.element("StartTime", out.time("JobStartDate"));
  out.element("EndTime", out.time("CompletionDate"));
  out.element("MachineName", out.text("ScheddName"));
  out.element("Host", out.text("NodeList"));
  out.element("Queue", out.text("Partition"));
  out.element("ProjectName", out.text("ProjectName"));
  out.element("NodeCount", out.text("NodeCount"), R"(urwg:metric="total")");
  out.element("Processors", out.text("CpusProvisioned"), R"(urwg:metric="total")");
  out.element("GPUs", out.text("GpusProvisioned"), R"(urwg:metric="total")");
  out.element("Memory", out.text("MemoryProvisioned"), R"(urwg:storageUnit="MB" urwg:metric="total")");
  for (const char* name : {"State", "ExitCode", "ExitSignal"}) out.resource(name, out.text(name));
  out.own_resources();
  out.element("ProbeName", sender.probe.empty() ? "crossjack:" + out.text("ScheddName") : sender.probe);
  out.element("SiteName", sender.site);
  out.element("Grid", out.text("x509UserProxyVOName").empty() ? "Local" : "OSG");
  out.element("Njobs", out.text("Njobs"));
  out.resource("ResourceType", sender.payload ? "BatchPilot" : "Batch");
  out.line("</JobUsageRecord>");
  return out.take();
}

}  // namespace crossjack::views
