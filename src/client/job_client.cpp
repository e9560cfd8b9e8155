#include "client/job_client.h"

#include <unistd.h>

#include <algorithm>

#include "analysis/job_report.h"
#include "analysis/join.h"
#include "model/job_id.h"
#include "net/munge.h"
#include "os/clock.h"
#include "os/log.h"

namespace crossjack {

JobClient::JobClient(Options options) : options_(std::move(options)) {
  if (options_.server) server_.emplace(*options_.server, http::Client::Options{.ca_file = options_.ca_file});
}

Report JobClient::report(const std::string& id) {
  if (auto report = from_server(id)) return std::move(*report);
  Report report = from_sacct(id);
  if (report.start_time)
    report.notes.emplace_back(options_.server
                                  ? "The server could not be asked, so there is no timeline."
                                  : "No server is set (CROSSJACK_SERVER), so there is no timeline.");
  return report;
}

std::optional<Report> JobClient::from_server(const std::string& id) {
  if (!server_) return std::nullopt;
  const auto give_up = [&](std::string_view problem, std::string_view remedy) {
    log("{}; {}. Asking sacct instead", problem, remedy);
    server_.reset();
    return std::nullopt;
  };
  const std::string& cluster = options_.cluster.empty() ? options_.local_cluster : options_.cluster;
  http::Request request{.target =
                            fmt::format("/api/v1/jobs/{}/{}{}", cluster.empty() ? "-" : cluster, id,
                                        options_.detail == views::Detail::summary ? "?detail=summary" : "")};
  try {
    request.headers["authorization"] =
        options_.token.empty() ? "MUNGE " + make_munge_credential(request.target, options_.server_uid)
                               : "Bearer " + options_.token;
  } catch (const Error& error) {
    return give_up(fmt::format("{} to {}", error.what(), options_.server->text()),
                   "start munged, or get a token from an admin and set CROSSJACK_TOKEN_FILE");
  }
  http::Response response;
  try {
    response = server_->send(std::move(request));
  } catch (const Error& error) {
    return give_up(
        error.what(),
        "check that crossjack-server is running, and the address in CROSSJACK_SERVER or client.server");
  }
  if (response.status == 200) return views::report_from_json(response.body);
  const std::string reason = views::error_from_json(response.body);
  if (reason.empty())
    return give_up(fmt::format("{} answers HTTP {}", options_.server->text(), response.status),
                   "check that it is crossjack-server");
  if (response.status >= 500) return give_up(options_.server->text(), reason);
  throw Error("{}", reason);
}

std::vector<Run> JobClient::ask_sacct(slurm::SacctQuery query) {
  if (!options_.cluster.empty()) query.clusters = {options_.cluster};
  try {
    return sacct_.runs(query);
  } catch (const Error& error) {
    throw Error(
        "{}. Job reports need Slurm's sacct or a server (CROSSJACK_SERVER); `crossjack run -- CMD` needs "
        "neither",
        error.what());
  }
}

std::string JobClient::latest_id(Timestamp now) {
  for (const Seconds reach : {day, 30 * day}) {
    const auto runs = ask_sacct({.uid = ::getuid(), .period = Span{now - reach, now}, .without_steps = true});
    if (runs.empty()) continue;
    return std::ranges::max(runs, {},
                            [](const Run& run) {
                              return std::tuple(run.started_at.has_value(), run.submitted_at,
                                                run.raw_id.size(), run.raw_id);
                            })
        .group_id();
  }
  throw Error("you have no job from the last 30 days; give a job's id, or submit one with sbatch");
}

Report JobClient::from_sacct(std::string id) {
  const Timestamp now = wall_time();
  if (id == latest) id = latest_id(now);
  const auto job = select_job(ask_sacct({.ids = {id}}), id, now);
  if (!job)
    throw Error(
        "sacct knows no job {} that you may see; `sacct -X` lists yours, and a new one takes a few seconds "
        "to appear",
        id);
  return report_job(*job);
}

}  // namespace crossjack
