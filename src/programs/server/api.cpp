#include "programs/server/api.h"

#include <algorithm>

#include "base/os/log.h"
#include "base/text.h"
#include "output/json/report_json.h"
#include "programs/server/portal_files.h"
#include "programs/server/routes.h"

namespace crossjack {
namespace {

// The segments that stand for the route's {names}, or nothing if the path is not the route's.
std::optional<std::vector<std::string>> match_path(const Route& route,
                                                   const std::vector<std::string>& segments) {
  const auto pattern = split(route.path, '/');
  if (pattern.size() != segments.size()) return std::nullopt;
  std::vector<std::string> values;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i].starts_with('{')) {
      values.push_back(segments[i]);
    } else if (pattern[i] != segments[i]) {
      return std::nullopt;
    }
  }
  return values;
}

std::string list_of_paths() {
  std::vector<std::string> paths;
  for (const Route& route : all_routes())
    if (std::ranges::count(paths, route.path) == 0) paths.emplace_back(route.path);
  return join(paths, ", ");
}

http::Response dispatch(Services& server, const http::Request& request, Timestamp now) {
  std::string_view query = request.target;
  const auto path = take_until(query, '?');
  if (auto file = portal_file(request, path)) return std::move(*file);
  std::vector<std::string> segments;
  std::ranges::transform(split(path, '/'), std::back_inserter(segments), http::percent_decode);
  std::vector<std::string> other_methods;
  for (const Route& route : all_routes()) {
    auto values = match_path(route, segments);
    if (!values) continue;
    if (request.method != route.method && !(route.method == "GET" && request.method == "HEAD")) {
      other_methods.emplace_back(route.method);
      continue;
    }
    Viewer viewer = route.audience == Audience::anyone ? Viewer() : server.access.identify(request, now);
    if (route.audience == Audience::admins && !viewer.role.admin) throw Refusal(403, route.refusal);
    Call call{request, now, std::move(viewer), std::move(*values),
              Parameters(route.parameters.empty() ? "" : query, route.parameters)};
    http::Response response = route.answer(server, call);
    // By this a page notices that another tab has signed someone else in.
    if (route.audience != Audience::anyone)
      response.headers["crossjack-user"] = http::percent_encode(call.viewer.shown_name());
    return response;
  }
  if (!other_methods.empty())
    throw Refusal(405, fmt::format("this route takes only {}", join(other_methods, ", ")));
  throw Refusal(404, fmt::format("no such route; there are {}", list_of_paths()));
}

// Some proxies take their prefix off, and some leave it on.
http::Response dispatch_without_prefix(Services& server, const http::Request& request, Timestamp now) {
  const std::string prefix = server.portal.url ? server.portal.url->prefix : "";
  if (request.target == prefix) return {308, {{"location", prefix + "/"}}};
  if (prefix.empty() || !request.target.starts_with(prefix + "/")) return dispatch(server, request, now);
  http::Request inner = request;
  inner.target.erase(0, prefix.size());
  return dispatch(server, inner, now);
}

}  // namespace

std::optional<http::Response> refuse_plain_http(Services& server, const http::Request& request,
                                                Timestamp now) {
  // These two name nobody and take no credential, and are what monitors ask for.
  if (request.is_private || request.target == "/healthz" || request.target == "/metrics") return std::nullopt;
  if (request.target.ends_with(wire::message_path)) {
    server.health.note_plain_report(request.peer, now);
    log_sparingly("refusing an unencrypted report from {}; upgrade its agent, and copy config.yaml there",
                  request.peer);
  }
  if (const auto host = http::header(request.headers, "host"); request.target == "/" && !host.empty())
    return http::Response{307, {{"location", fmt::format("https://{}/", host)}}};
  return json_response(
      426,
      views::error_json(
          "this server takes plain HTTP only from loopback; use https:// with the pin in its config.yaml, or set tls.allow_plain_http there"));
}

http::Response handle_request(Services& server, const http::Request& request, Timestamp now) {
  try {
    http::Response response = dispatch_without_prefix(server, request, now);
    compress(response, request);
    return response;
  } catch (const Refusal& refusal) {
    std::string reason = refusal.what();
    if (refusal.status() == 401 && server.jobs.store.database.damage().is_lost())
      reason += ". The server has lost its store, with the tokens in it; its log says how to restore it";
    auto response = json_response(refusal.status(), views::error_json(reason));
    if (refusal.status() == 401) response.headers["www-authenticate"] = "MUNGE, Bearer";
    return response;
  } catch (const UsageError& error) {
    return json_response(400, views::error_json(error.what()));
  } catch (const std::exception& error) {
    log_sparingly("cannot answer a request: {}", error.what());
    return json_response(
        500, views::error_json(fmt::format("the server failed ({}); tell an admin", error.what())));
  }
}

}  // namespace crossjack
