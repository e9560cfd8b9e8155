#include "programs/server/requests.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "model/job_id.h"

namespace crossjack {

Parameters::Parameters(std::string_view query, const std::vector<std::string>& known) {
  for (auto pair : split(query, '&')) {
    const std::string name = http::percent_decode(take_until(pair, '='));
    if (std::ranges::count(known, name) == 0)
      throw UsageError("unknown parameter '{}'; this route takes: {}", name.substr(0, 40), join(known, ", "));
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

http::Response json_response(unsigned status, std::string body) {
  return {status,
          {{"content-type", "application/json"},
           {"cache-control", "no-store"},
           {"x-content-type-options", "nosniff"}},
          std::move(body)};
}

}  // namespace crossjack
