#include "output/json/node_json.h"

#include "base/error.h"
#include "base/text.h"
#include "model/job_id.h"
#include "model/json/mapping.h"

namespace crossjack::views {

template <>
struct Keys<AgentState> {
  static void list(auto& key, auto& agent) {
    key("cluster", agent.cluster);
    key("name", agent.node);
    key("agent_version", agent.version);
    key("heard_time", agent.heard_time);
    key("live", agent.live);
    key("clock_offset_seconds", agent.clock_offset_seconds);
    key("warnings", agent.warnings);
  }
};

template <>
struct Keys<Sensor> {
  static void list(auto& key, auto& sensor) {
    key("meter", sensor.meter);
    key("part", sensor.part);
    key("joules", sensor.joules);
    key("watts", sensor.watts);
  }
};

template <>
struct Keys<AuditResult> {
  static void list(auto& key, auto& audit) {
    key("scheduler", audit.scheduler);
    key("time", audit.time);
    key.whole("checked_runs", audit.checked_runs);
    key.whole("missing_runs", audit.missing_runs);
    key.whole("corrected_runs", audit.corrected_runs);
  }
};

template <>
struct Keys<ServerHealth> {
  static void list(auto& key, auto& health) {
    key("problems", health.problems);
    key.whole("messages", health.messages);
    key.whole("refused_messages", health.refused_messages);
    key("refused_peers", health.refused_peers);
    key("audits", health.audits);
  }
};

namespace {

template <class T>
T from_json(std::string_view text, const char* pointer) {
  try {
    T value{};
    JsonReader::read(parse_ours(text, 8).at(Json::json_pointer(pointer)), value);
    return value;
  } catch (const Json::exception&) {
    throw Error("the answer is not crossjack-server's");
  }
}

Json metrics_of(const Reading& reading, Scope scope) {
  Json metrics = Json::object();
  for (const Metric metric : all_metrics)
    if (metric->scope == scope) metrics[std::string(metric->name)] = JsonWriter::whole(reading[metric]);
  return metrics;
}

void add_tally(Json& json, const Tally& tally) {
  const auto seconds = [&](Metric metric) { return JsonWriter::write(tally.value(metric)); };
  const auto whole = [&](Metric metric) { return JsonWriter::whole(tally.value(metric)); };
  json["cpu"] = {{"seconds", seconds("cpu_seconds")},
                 {"user_seconds", seconds("cpu_user_seconds")},
                 {"system_seconds", seconds("cpu_system_seconds")},
                 {"allocated", whole("cpus")}};
  json["memory"] = {{"used_bytes", whole("memory_used_bytes")}, {"limit_bytes", whole("memory_limit_bytes")},
                    {"peak_bytes", whole("memory_peak_bytes")}, {"cache_bytes", whole("memory_cache_bytes")},
                    {"swap_bytes", whole("memory_swap_bytes")}, {"oom_kills", whole("oom_kills")}};
  Reading values;
  for (const Metric metric : all_metrics) values[metric] = tally.value(metric);
  json["metrics"] = metrics_of(values, Scope::job);
  json["cores"] = json["programs"] = Json::array();
  for (const CoreTime& core : tally.cores)
    json["cores"].push_back({{"core", core.core}, {"seconds", JsonWriter::write(core.seconds)}});
  for (const Program& program : tally.programs)
    json["programs"].push_back({{"name", program.name},
                                {"cpu_seconds", JsonWriter::write(program.cpu_seconds)},
                                {"resident_bytes", JsonWriter::whole(program.peak_resident_bytes)}});
}

Json gpu_of(const HeldGpu& held) {
  Json gpu{{"uuid", held.gpu.uuid},
           {"model", JsonWriter::write(held.gpu.model)},
           {"slice", JsonWriter::write(held.gpu.slice)},
           {"minor", JsonWriter::whole(held.gpu.minor)},
           {"source", held.source},
           {"jobs", Json::array()},
           {"metrics", metrics_of(held.reading, Scope::gpu)}};
  for (const HeldGpu::Holder& holder : held.holders)
    gpu["jobs"].push_back({{"id", JsonWriter::write(holder.id)},
                           {"evidence", holder.evidence},
                           {"memory_used_bytes", JsonWriter::whole(holder.memory_used_bytes)}});
  return gpu;
}

Json job_of(const NodeUsage& usage) {
  Json job{{"id", JsonWriter::write(usage.raw_id)},
           {"sluid", is_sluid(usage.key.job) ? Json(usage.key.job) : Json()},
           {"uid", JsonWriter::write(usage.uid)},
           {"node", usage.key.node}};
  add_tally(job, usage.tally);
  job["steps"] = Json::array();
  for (const StepUsage& step : usage.steps)
    add_tally(job["steps"].emplace_back(Json{{"name", step.name}}), step.tally);
  return job;
}

}  // namespace

std::string node_snapshot_json(const std::vector<const NodeUsage*>& jobs, const Reading& node,
                               const std::vector<std::string>& warnings, const NodeDevices& devices) {
  Json snapshot{{"jobs", Json::array()}, {"node", metrics_of(node, Scope::node)}, {"warnings", warnings}};
  for (const NodeUsage* usage : jobs) snapshot["jobs"].push_back(job_of(*usage));
  snapshot["energy"] = {{"meter", devices.meter},
                        {"watts", JsonWriter::write(devices.meter_watts)},
                        {"sensors", JsonWriter::write(devices.sensors)}};
  snapshot["gpus"] = Json::array();
  for (const HeldGpu& gpu : devices.gpus) snapshot["gpus"].push_back(gpu_of(gpu));
  return dump(snapshot, 2);
}

std::string agents_json(const std::vector<AgentState>& agents) {
  Json nodes = Json::array();
  for (const AgentState& agent : agents)
    nodes.emplace_back(JsonWriter::write(agent))["metrics"] = metrics_of(agent.reading, Scope::node);
  return dump({{"nodes", std::move(nodes)}}, -1);
}

std::string health_json(const ServerHealth& health) { return dump(JsonWriter::write(health), -1); }

ServerHealth health_from_json(std::string_view text) { return from_json<ServerHealth>(text, ""); }

std::vector<AgentState> agents_from_json(std::string_view text) {
  return from_json<std::vector<AgentState>>(text, "/nodes");
}

Figure time_from_json(std::string_view text) {
  try {
    return from_json<Figure>(text, "/time");
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace crossjack::views
