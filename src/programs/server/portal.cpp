#include "programs/server/portal.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/os/files.h"
#include "base/text.h"
#include "output/json/portal_json.h"
#include "programs/server/portal_files.h"
#include "programs/server/requests.h"

namespace crossjack {
namespace {

constexpr std::size_t most_listings = 5000;
constexpr std::size_t largest_alerts_file = 16 << 20;

JobScope scope_in(Parameters& parameters, const Viewer& viewer) {
  return {.cluster = cluster_in(parameters.text("cluster")),
          .user = parameters.text("user"),
          .account = parameters.text("account"),
          .owner = parameters.is_true("mine") ? std::optional(viewer.who) : std::nullopt};
}

std::optional<std::size_t> sort_in(Parameters& parameters) {
  std::vector<std::string> names{"submit_time"};
  for (const ListingFigure& figure : listing_figures) names.emplace_back(figure.name);
  const std::string name = parameters.one_of("sort", names);
  const auto* const figure = std::ranges::find(listing_figures, name, &ListingFigure::name);
  if (figure == listing_figures.end()) return std::nullopt;
  return figure - listing_figures.begin();
}

}  // namespace

http::Response Portal::handle(const http::Request& request, Timestamp now) {
  return answer([&] {
    http::Response response = unprefixed(request, now);
    compress(response, request);
    return response;
  });
}

// Some proxies take their prefix off, and some leave it on.
http::Response Portal::unprefixed(const http::Request& request, Timestamp now) {
  const std::string prefix = options_.url ? options_.url->prefix : "";
  if (request.target == prefix) return {308, {{"location", prefix + "/"}}};
  if (prefix.empty() || !request.target.starts_with(prefix + "/")) return route(request, now);
  http::Request inner = request;
  inner.target.erase(0, prefix.size());
  return route(inner, now);
}

http::Response Portal::route(const http::Request& request, Timestamp now) {
  std::string_view query = request.target;
  const auto path = take_until(query, '?');
  if (auto file = portal_file(request, path)) return std::move(*file);
  const auto name = after_prefix(path, "/api/v1/").value_or("");
  if (name == "session") return session(request, now);
  if (name != "links" && name != "listings" && name != "usage" && name != "alerts")
    return api_.handle(request, now);
  require_method(request, name == "links" ? "POST" : "GET");
  const Viewer viewer = access_.identify(request, now);
  return json_response(200, name == "links"      ? link(viewer, now)
                            : name == "listings" ? listings(viewer, query, now)
                            : name == "usage"    ? usage(viewer, query)
                                                 : alerts(viewer));
}

// Another site's page can send neither a DELETE nor a header of ours, so it can sign nobody in or out.
http::Response Portal::session(const http::Request& request, Timestamp now) {
  const bool over_tls = options_.tls || (options_.url && options_.url->tls) ||
                        http::header(request.headers, "x-forwarded-proto") == "https";
  if (request.method == "POST" || request.method == "DELETE") {
    http::Response response = json_response(200, "{}\n");
    response.headers["set-cookie"] =
        request.method == "POST"
            ? sessions_.open(http::header(request.headers, "crossjack-code"), over_tls, now)
            : sessions_.close(request, over_tls);
    return response;
  }
  require_method(request, "GET");
  const Viewer viewer = access_.identify(request, now);
  const std::string user =
      viewer.who.name.empty() ? std::to_string(viewer.who.uid.value_or(0)) : viewer.who.name;
  return json_response(200, views::session_json({user, viewer.role.admin, viewer.role.accounts,
                                                 viewer.by_session, options_.banner}));
}

std::string Portal::link(const Viewer& viewer, Timestamp now) {
  if (viewer.by_session) throw Refusal(403, "a session cannot make links; `crossjack web` prints one");
  return views::link_json(
      {sessions_.make_link(viewer.who, now), options_.url ? options_.url->text() : "", Sessions::link_lasts});
}

std::string Portal::listings(const Viewer& viewer, std::string_view query, Timestamp now) {
  Parameters parameters(query, {"cluster", "user", "account", "mine", "start", "end", "search", "state",
                                "rating", "parts_of", "sort", "order", "limit", "offset", "fresh"});
  const ListingQuery wanted{
      .scope = scope_in(parameters, viewer),
      .period = parameters.period(),
      .search = parameters.text("search"),
      .state = parameters.text("state"),
      .rating = parameters.one_of(
          "rating", {rating::good, rating::fair, rating::wasteful, rating::failed, rating::unrated}),
      .parts_of = static_cast<std::int64_t>(parameters.number("parts_of", 0, 0, 4'000'000'000)),
      .sort = sort_in(parameters),
      .descending = parameters.one_of("order", {"ascending", "descending"}) != "ascending",
      .limit = parameters.number("limit", 50, 1, most_listings),
      .offset = parameters.number("offset", 0, 0, 1'000'000'000)};
  if (parameters.is_true("fresh")) listings_.refresh(viewer, now);
  return views::listing_page_json(listings_.list(viewer, wanted));
}

std::string Portal::usage(const Viewer& viewer, std::string_view query) {
  Parameters parameters(query, {"cluster", "user", "account", "mine", "start", "end", "by"});
  const std::string by = parameters.one_of("by", {"cluster", "account", "user"});
  const Level groups = by == "user" ? Level::user : by == "account" ? Level::account : Level::cluster;
  return views::overview_json(
      listings_.overview(viewer, scope_in(parameters, viewer), parameters.period(), groups));
}

std::string Portal::alerts(const Viewer& viewer) const {
  if (!viewer.role.admin) throw Refusal(403, "only admins may see the alerts");
  const std::string& path = options_.alerts_file;
  if (path.empty()) return views::saved_alerts_json("{}", std::nullopt);
  try {
    const std::string saved = read_file(path, largest_alerts_file);
    struct stat status {};
    return views::saved_alerts_json(
        saved, ::stat(path.c_str(), &status) == 0 ? Figure(status.st_mtime) : std::nullopt);
  } catch (const Error& error) {
    throw Refusal(503, fmt::format("the server cannot use server.alerts_file: {}", error.what()));
  }
}

}  // namespace crossjack
