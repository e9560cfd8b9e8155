#include "programs/server/api.h"

#include <algorithm>

#include "base/os/log.h"
#include "base/text.h"
#include "model/job_id.h"
#include "model/json/live_json.h"
#include "output/json/report_json.h"
#include "output/metrics/exposition.h"
#include "output/metrics/server_metrics.h"
#include "programs/server/requests.h"
#include "schedulers/scheduler.h"

namespace crossjack {
namespace {

constexpr std::size_t longest_page = 1000;
constexpr std::size_t longest_facts_page = 50'000;

views::Detail detail_in(std::string_view query) {
  const std::string detail = Parameters(query, {"detail"}).text("detail");
  if (detail == "summary") return views::Detail::summary;
  if (detail == "page") return views::Detail::page;
  if (!detail.empty() && detail != "full") throw UsageError("detail must be full, summary or page");
  return views::Detail::full;
}

RunFilter filter_in(std::string_view query, const Viewer& viewer) {
  Parameters parameters(query, {"cluster", "user", "account", "mine", "start", "end", "limit", "offset"});
  const bool has_period = !parameters.text("start").empty() || !parameters.text("end").empty();
  return {.cluster = cluster_in(parameters.text("cluster")),
          .user = parameters.text("user"),
          .account = parameters.text("account"),
          .owner = parameters.is_true("mine") ? std::optional(viewer.who) : std::nullopt,
          .period = has_period ? std::optional(parameters.period()) : std::nullopt,
          .limit = parameters.number("limit", 100, 1, longest_page),
          .offset = parameters.number("offset", 0, 0, 1'000'000'000)};
}

}  // namespace

http::Response Api::handle(const http::Request& request, Timestamp now) {
  return answer([&] { return route(request, now); });
}

http::Response Api::route(const http::Request& request, Timestamp now) {
  std::string_view query = request.target;
  const auto path = take_until(query, '?');
  if (path == wire::message_path) return take_message(request, now);
  require_method(request, "GET");
  if (path == "/healthz")
    return json_response(200, fmt::format("{{\"status\":\"ok\",\"time\":{:.3f}}}\n", now));
  if (path == "/metrics") return {200, {{"content-type", views::exposition_type}}, metrics(now)};

  std::vector<std::string> parts;
  std::ranges::transform(split(after_prefix(path, "/api/v1/").value_or(""), '/'), std::back_inserter(parts),
                         http::percent_decode);
  const auto is = [&](std::string_view name, std::size_t length) {
    return parts.size() == length && parts[0] == name;
  };
  if (!is("jobs", 1) && !is("jobs", 3) && !is("live", 1) && !is("live", 3) && !is("nodes", 1) &&
      !is("health", 1) && !is("facts", 1))
    throw Refusal(
        404,
        "no such route; there are /healthz, /metrics, and under /api/v1: jobs, jobs/CLUSTER/ID, live, live/CLUSTER/ID, listings, usage, facts, nodes, health, alerts, links and session");

  const Viewer viewer = access_.identify(request, now);
  if (is("nodes", 1)) {
    if (!viewer.role.admin) throw Refusal(403, "only admins may see the nodes");
    return json_response(200, views::agents_json(agents_.agents(now)));
  }
  if (is("health", 1)) {
    if (!viewer.role.admin) throw Refusal(403, "only admins may see the server's health");
    return json_response(200, views::health_json(health_.state(now)));
  }
  if (is("facts", 1)) return facts(viewer, query, now);
  if (parts[0] == "live") return json_response(200, views::live_view_json(live(viewer, parts, query, now)));
  if (is("jobs", 1))
    return json_response(200, views::report_page_json(jobs_.list(viewer, filter_in(query, viewer), now)));
  const std::string cluster = cluster_in(parts[1]);
  const auto detail = detail_in(query);
  const Report report = parts[2] == "latest" ? jobs_.latest(viewer, cluster, now)
                                             : jobs_.job(viewer, cluster, checked_job_id(parts[2]), now);
  return json_response(200, views::report_json(report, detail));
}

// A store that fails costs the clusters' figures, but not the gauge that says so.
std::string Api::metrics(Timestamp now) {
  views::ServerHealth health = health_.state(now);
  try {
    return views::server_metrics(live_.all(now), agents_.agents(now), health);
  } catch (const StoreFailure& error) {
    health.problems["store"] = error.what();
    return views::server_metrics({}, {}, health);
  }
}

LiveView Api::live(const Viewer& viewer, const std::vector<std::string>& parts, std::string_view query,
                   Timestamp now) {
  if (parts.size() == 1) {
    Parameters parameters(query, {"cluster", "user", "by"});
    return live_.list(viewer, cluster_in(parameters.text("cluster")), parameters.text("user"),
                      {LiveDetail::parse_by(parameters.text("by"))}, now);
  }
  Parameters parameters(query, {"by", "processes"});
  const std::string processes = parameters.text("processes");
  if (!processes.empty() && processes != "all" && processes != "busiest")
    throw UsageError("processes must be all or busiest");
  return live_.job(viewer, cluster_in(parts[1]), checked_job_id(parts[2]),
                   {LiveDetail::parse_by(parameters.text("by")), processes == "all"}, now);
}

http::Response Api::facts(const Viewer& viewer, std::string_view query, Timestamp now) {
  if (!viewer.role.admin) throw Refusal(403, "only admins may see everyone's jobs, which alerts need");
  Parameters parameters(query, {"start", "end", "next", "limit"});
  const bool is_first = parameters.text("next").empty();
  const Span period{static_cast<Timestamp>(parameters.number(is_first ? "start" : "next", 0, 0, end_of_time)),
                    static_cast<Timestamp>(parameters.number("end", end_of_time, 0, end_of_time))};
  return {200,
          {{"content-type", "application/x-protobuf"}, {"cache-control", "no-store"}},
          facts_.page(period, is_first, parameters.number("limit", longest_facts_page, 1, longest_facts_page),
                      now)};
}

http::Response Api::take_message(const http::Request& request, Timestamp now) {
  require_method(request, "POST");
  const auto signature = http::header(request.headers, signature_header);
  const auto signer = key_.signer_of(SiteKey::Purpose::message, request.body, signature);
  if (!signer) {
    log_sparingly(
        "refusing a report from {}, which is not signed with this server's key; copy the key file to that node",
        request.peer);
    health_.note_bad_signature(request.peer, now);
    throw Refusal(401, "the report is not signed with this server's key");
  }
  wire::Message message = wire::decode_message(request.body);
  if (signer->is_old())
    message.status.warnings.emplace_back(
        "the agent still signs with the old site key; copy the new one there before you remove the server's old one");
  message.sent_at += request.waited;  // That is no difference between the clocks.
  const auto clock_offset = agents_.admit(message, now);
  if (!clock_offset) {
    auto response = json_response(
        409, views::error_json("the report was made for an earlier server, or has been sent before"));
    response.headers[challenge_header] = agents_.challenge();
    return response;
  }
  ingest_.receive(message, *clock_offset, now);
  health_.note_message();
  agents_.record(message, *clock_offset, now);
  // During a rotation the agent may know no other key than its own.
  return {200, {{signature_header, signer->sign(SiteKey::Purpose::receipt, signature)}}, {}};
}

}  // namespace crossjack
