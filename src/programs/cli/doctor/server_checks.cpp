#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/hostlist.h"
#include "base/net/site_key.h"
#include "base/os/clock.h"
#include "base/text.h"
#include "model/wire/message.h"
#include "output/json/node_json.h"
#include "programs/cli/doctor/doctor.h"
#include "programs/common/server_trust.h"
#include "programs/common/site/server_link.h"

namespace crossjack::doctor {
namespace {

// Slurm's own times are whole seconds.
constexpr Seconds tolerable_skew = 5;

// An empty report shows whether the server has the same key, and changes nothing there.
void check_shared_key(Visit& visit, ServerLink& server) {
  const std::string& path = visit.settings.text("agent.key_file");
  if (std::ranges::none_of(visit.checks, [](const Check& check) {
        return check.link == "key" && check.status == Check::Status::good;
      }))
    return;
  const std::string signature = SiteKey::load(path).sign(SiteKey::Purpose::message, "");
  if (server.send({"POST", std::string(wire::message_path), {{signature_header, signature}}}).status != 401)
    return;
  std::erase_if(visit.checks, [](const Check& check) { return check.link == "key"; });
  visit.broken("key", fmt::format("{} is not the server's key", path), "copy the server's key file here");
}

void name_refused_agents(Visit& visit, const std::map<std::string, Timestamp>& refusals,
                         std::string_view fault, std::string_view remedy) {
  if (refusals.empty()) return;
  std::vector<std::string> peers;
  Timestamp latest = 0;
  for (const auto& [peer, time] : refusals) {
    peers.push_back(peer);
    latest = std::max(latest, time);
  }
  visit.broken("agents",
               fmt::format("the agents at {} {}, last {} ago", join(peers, ", "), fault,
                           format_duration(std::max(1.0, std::round(wall_time() - latest)))),
               fmt::format("{}. This line stays for two minutes after the last refusal", remedy));
}

void check_links(Visit& visit, const views::ServerHealth& health) {
  std::map<std::string, std::string> fixes{
      {"store",
       "give server.data a local disk with room, which the server's user may write and no other program has locked"},

      {"records", "until that is mended, no alert is mailed and no statement sent for that time"},

      {"jobstats", "make the server's user a Slurm operator, or turn off server.write_jobstats"},
      {"export",
       "jobs are kept until they are taken; check the settings under export, and try `crossjack export`"},
      {"carbon", "check carbon.file and carbon.url; until then the yearly figure stands in"},
      {"proxy", "give the server and the proxy a secret, as the manual's admins/portal.md shows"},
      {"oidc", "check the settings under oidc; sessions and tokens that users have keep working"},
      {"redis", "check server.redis"}};

  for (const Scheduler* scheduler : all_schedulers())
    for (const auto& [link, fix] : scheduler->link_remedies()) fixes[link] = fix;
  for (const auto& [link, problem] : health.problems) {
    if (problem.empty()) {
      visit.good("server's " + link, "it works");
    } else if (problem.find("`crossjack-server re") != std::string::npos) {
      visit.failed("server's " + link, problem, "");  // It says how to restore or repair the store.
    } else if ((link == "sacct" || link == "audit") && problem.find("sacctmgr") != std::string::npos) {
      visit.failed("server's " + link, problem, fixes.at(link));  // It names its own remedy.
    } else {
      visit.broken("server's " + link, problem,
                   fixes.contains(link) ? fixes.at(link) : "see the server's log");
    }
  }
  if (health.allows_plain_http)
    visit.skipped("encryption",
                  "the server also takes plain HTTP from other hosts, since tls.allow_plain_http is on");
  name_refused_agents(visit, health.refused_peers, "sign with another key than the server's",
                      "copy the server's key file there, and restart them");
  name_refused_agents(
      visit, health.plain_peers, "report over plain HTTP, as old ones do, and are refused",
      "upgrade crossjack-agent there, copy config.yaml from the server's host, and restart it; finished jobs wait in its spool meanwhile. To let them in until then, set tls.allow_plain_http on the server");
}

void check_audits(Visit& visit, const views::ServerHealth& health) {
  if (health.audits.empty())
    visit.skipped("audit", "the server has yet to compare its store with the scheduler");
  for (const AuditResult& audit : health.audits) {
    const Seconds age = std::max(0.0, wall_time() - audit.time);
    const auto count = [](double runs) { return format_count(static_cast<std::size_t>(runs)); };
    const std::string found =
        fmt::format("{} ago, {} runs were compared with {}; {}", format_duration(age),
                    count(audit.checked_runs), audit.scheduler,
                    audit.missing_runs + audit.corrected_runs == 0
                        ? "all agreed"
                        : fmt::format("the server added {} and corrected {}", count(audit.missing_runs),
                                      count(audit.corrected_runs)));
    if (age < 2 * day) {
      visit.good("audit", found);
    } else {
      visit.broken("audit", "it is overdue: " + found, "see the server's log; a restart starts one");
    }
  }
}

void check_names(Visit& visit, const std::vector<views::AgentState>& agents) {
  const std::string local = visit.scheduler->local_cluster();
  if (local.empty()) return;
  const std::string_view title = visit.scheduler->dialect().title;
  std::set<std::string> followed{local, ""};
  for (const std::string& name : visit.settings.list("server.clusters")) followed.insert(to_lower(name));
  std::map<std::string, std::vector<std::string>> strangers;
  for (const views::AgentState& agent : agents)
    if (agent.live && !followed.contains(agent.cluster)) strangers[agent.cluster].push_back(agent.node);
  for (const auto& [cluster, nodes] : strangers)
    visit.broken(
        "cluster names",
        fmt::format("the agents on {} say that their cluster is '{}', and {} says '{}'", some_hosts(nodes),
                    cluster, title, local),
        fmt::format(
            "remove or correct agent.cluster there; or, if {} is a second cluster, list both in server.clusters",
            cluster));
  if (strangers.empty() && !agents.empty())
    visit.good("cluster names", fmt::format("the agents and {} agree", title));
}

void check_agents(Visit& visit, const std::vector<views::AgentState>& agents) {
  const std::size_t before = visit.checks.size();
  std::set<std::string_view> heard;
  std::set<std::string_view> live;
  std::vector<std::string> skewed;
  std::map<std::string, std::vector<std::string>> warnings;
  for (const views::AgentState& agent : agents) {
    heard.insert(short_host_name(agent.node));
    if (!agent.live) continue;
    live.insert(short_host_name(agent.node));
    if (std::abs(agent.clock_offset_seconds) > tolerable_skew) skewed.push_back(agent.node);
    for (const std::string& warning : agent.warnings) warnings[warning].push_back(agent.node);
  }
  std::vector<std::string> silent;
  for (const auto name : heard)
    if (!live.contains(name)) silent.emplace_back(name);
  std::vector<std::string> missing;
  for (const std::string& name : visit.scheduler->standing_nodes())
    if (!heard.contains(short_host_name(name))) missing.push_back(name);
  if (!missing.empty() || agents.empty())
    visit.broken(
        "agents",
        missing.empty() ? "no agent has been heard from"
                        : fmt::format("no agent has been heard from on {}", some_hosts(missing)),
        "start crossjack-agent there, with agent.server set; the server must listen on an address that nodes can reach. If a node's name to the scheduler is not its host name, set agent.node");
  if (!silent.empty())
    visit.broken("agents", fmt::format("the agents on {} have gone silent", some_hosts(silent)),
                 "if those nodes are up, see `journalctl -u crossjack-agent` there");
  for (const auto& [warning, nodes] : warnings)
    visit.failed("agents", fmt::format("on {}, {}", some_hosts(nodes), warning), "see the agent's log");
  if (visit.checks.size() == before) visit.good("agents", fmt::format("all {} report on time", live.size()));
  if (!skewed.empty())
    visit.broken(
        "clock",
        fmt::format("the clocks of {} are more than {:.0f} s off the server's", some_hosts(skewed),
                    tolerable_skew),
        "run chronyd or ntpd there. The server corrects for it; an agent keeps its own clock, and this notice, until its node boots again");
}

void check_inside(Visit& visit) {
  try {
    ServerLink server(visit.settings);
    const views::ServerHealth health = views::health_from_json(server.ask("/api/v1/health"));
    check_links(visit, health);
    check_audits(visit, health);
    const auto agents = views::agents_from_json(server.ask("/api/v1/nodes"));
    check_agents(visit, agents);
    check_names(visit, agents);
  } catch (const ServerUnusable& error) {
    visit.failed("sign-in", error.what(), "see the server's log");
  } catch (const Forbidden&) {
    visit.skipped("agents", "only an admin can check them and the server's store");
  } catch (const Error& error) {
    visit.broken("sign-in", error.what(),
                 "use the same MUNGE key as the server's host, or a token from `crossjack-server token`");
  }
}

// Agents may reach the server by another address than users do.
void check_agents_address(Visit& visit) {
  const std::string& url = visit.settings.text("agent.server");
  if (url.empty() || url == visit.settings.text("client.server")) return;
  try {
    http::Client::Options options = server_trust(visit.settings, "agent");
    options.timeout = 10;
    http::Client client(http::parse_url(url), options);
    if (!views::time_from_json(client.send({.target = "/healthz"}).body))
      throw Error("what answers at {} is not crossjack-server", url);
  } catch (const Error& error) {
    visit.broken("agents", error.what(),
                 "if this host is a compute node, correct agent.server, tls.server_pins or agent.ca_file");
  }
}

}  // namespace

void check_server(Visit& visit) {
  const std::string& url = visit.settings.text("client.server");
  if (const std::string& data = visit.settings.text("server.data");
      url.empty() && ::access(data.c_str(), F_OK) == 0)
    return visit.broken(
        "server", fmt::format("a server has run here, in {}, but no command would ask it", data),
        "set client.server, agent.server and server.listen, as the manual's admins/install.md shows");
  if (url.empty())
    return visit.settings.text("agent.server").empty()
               ? visit.skipped("server", fmt::format("none is set, so reports come from {}",
                                                     visit.scheduler->dialect().terms.record_commands))
               : visit.broken("server", "agents have a server, but users' commands do not",
                              "set client.server to the same URL as agent.server");
  try {
    ServerLink server(visit.settings, /*timeout=*/10);
    const Figure time = views::time_from_json(server.send({.target = "/healthz"}).body);
    if (!time)
      return visit.broken("server", fmt::format("what answers at {} is not crossjack-server", url),
                          "correct client.server");
    visit.good("server", fmt::format("{} answers", url));
    if (const Seconds skew = wall_time() - *time; std::abs(skew) > tolerable_skew) {
      visit.broken("clock",
                   fmt::format("this host is {} {} the server", format_duration(std::abs(skew)),
                               skew > 0 ? "ahead of" : "behind"),
                   fmt::format("run chronyd or ntpd on both; the server must agree with {}",
                               visit.scheduler->dialect().terms.controller));
    } else {
      visit.good("clock", "this host agrees with the server");
    }
    check_shared_key(visit, server);
  } catch (const ServerUnreachable& error) {
    std::string_view cause = error.what();
    return visit.broken(
        "server", std::string(take_until(cause, ';')),
        "check the name and port in client.server. On the server's host, start crossjack-server with a server.listen that this host can reach; if it stops again, `journalctl -u crossjack-server` says why");
  } catch (const Error& error) {
    return visit.failed("server", error.what(), "correct that setting");
  }
  check_agents_address(visit);
  check_inside(visit);
}

}  // namespace crossjack::doctor
