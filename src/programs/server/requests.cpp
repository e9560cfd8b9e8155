#include "programs/server/requests.h"

#include <algorithm>

#include "base/os/log.h"
#include "base/text.h"
#include "model/job_id.h"
#include "output/json/report_json.h"
#include "programs/server/access.h"

namespace crossjack {

Parameters::Parameters(std::string_view query, const std::vector<std::string>& known) {
  for (auto pair : split(query, '&')) {
    const std::string name = http::percent_decode(take_until(pair, '='));
    if (std::ranges::count(known, name) == 0)
      throw UsageError("unknown parameter '{}'; this route takes: {}", name.substr(0, 40),
                       known.empty() ? "none" : join(known, ", "));
    values_[name] = http::percent_decode(pair);
  }
}

std::size_t Parameters::number(const std::string& name, std::size_t fallback, std::size_t lowest,
                               std::size_t highest) {
  const auto value = text(name).empty() ? fallback : to_number<std::size_t>(text(name));
  if (!value || *value < lowest || *value > highest)
    throw UsageError("{} must be a whole number from {} to {}", name, lowest, highest);
  return *value;
}

bool Parameters::is_true(const std::string& name) {
  const std::string value = text(name);
  if (!value.empty() && value != "true" && value != "false")
    throw UsageError("{} must be true or false", name);
  return value == "true";
}

std::string Parameters::one_of(const std::string& name, const std::vector<std::string>& choices) {
  std::string value = text(name);
  if (!value.empty() && std::ranges::count(choices, value) == 0)
    throw UsageError("{} must be one of: {}", name, join(choices, ", "));
  return value;
}

Span Parameters::period() {
  return {static_cast<Timestamp>(number("start", 0, 0, end_of_time)),
          static_cast<Timestamp>(number("end", end_of_time, 0, end_of_time))};
}

std::string cluster_in(const std::string& text) {
  return text.empty() || text == "-" ? "" : checked_cluster_name(text);
}

void require_method(const http::Request& request, std::string_view method) {
  if (request.method != method && !(method == "GET" && request.method == "HEAD"))
    throw Refusal(405, fmt::format("this route takes only {}", method));
}

http::Response json_response(unsigned status, std::string body) {
  return {status,
          {{"content-type", "application/json"},
           {"cache-control", "no-store"},
           {"x-content-type-options", "nosniff"}},
          std::move(body)};
}

http::Response answer(const std::function<http::Response()>& route) {
  try {
    return route();
  } catch (const Refusal& refusal) {
    auto response = json_response(refusal.status(), views::error_json(refusal.what()));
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
