#include "sources/prometheus/prometheus.h"

#include <nlohmann/json.hpp>

#include "base/codec/base64.h"
#include "base/error.h"
#include "base/hostlist.h"
#include "base/json_limits.h"
#include "base/labels.h"
#include "base/os/secret_file.h"
#include "base/text.h"

namespace crossjack {
namespace {

std::string secret_line_in(const std::string& path) { return printable(read_secret_line(path)); }

http::Headers prometheus_headers(const Settings& settings) {
  http::Headers headers{{"content-type", "application/x-www-form-urlencoded"}};
  const std::string& token_file = settings.text("prometheus.token_file");
  const std::string& login_file = settings.text("prometheus.login_file");
  if (!token_file.empty() && !login_file.empty())
    throw UsageError("prometheus.token_file and prometheus.login_file are both set; keep one");
  if (const std::string token = token_file.empty() ? "" : secret_line_in(token_file); !token.empty())
    headers["authorization"] = "Bearer " + token;
  if (!login_file.empty()) {
    const std::string login = secret_line_in(login_file);
    if (login.find(':') == std::string::npos) throw Error("{} must have one line: USER:PASSWORD", login_file);
    headers["authorization"] = "Basic " + wire::to_base64(login);
  }
  if (const std::string& tenant = settings.text("prometheus.tenant"); !tenant.empty())
    headers["x-scope-orgid"] = printable(tenant);
  return headers;
}

// Thanos and Prometheus' remote read warn of a store that did not answer, and VictoriaMetrics sets a flag.
// Remarks on the expression come as warnings too.
void refuse_partial_answer(const nlohmann::json& json, std::string_view source) {
  for (const std::string& warning : json.contains("warnings") && json.at("warnings").is_array()
                                        ? json.at("warnings").get<std::vector<std::string>>()
                                        : std::vector<std::string>())
    if (!warning.starts_with("PromQL "))
      throw Error("{} has only a part of the answer: {}", source, printable(warning.substr(0, 200)));
  if (json.value("isPartial", false))
    throw Error("{} has only a part of the answer, since some of its storage is down", source);
}

}  // namespace

Prometheus::Prometheus(const Settings& settings)
    : url_(http::parse_url(settings.text("prometheus.url"))),
      client_(url_, {.ca_file = settings.text("prometheus.ca_file"),
                     .allows_plain = settings.text("prometheus.token_file").empty() &&
                                     settings.text("prometheus.login_file").empty(),
                     .connect_timeout = 3,
                     .timeout = 15}),
      headers_(prometheus_headers(settings)) {}

std::string_view Prometheus::Series::node() const {
  if (!labels.contains("instance")) return {};
  std::string_view instance = labels.at("instance");
  return short_host_name(take_until(instance, ':'));
}

std::string Prometheus::equals(std::string_view label, std::string_view value) {
  return labels({{label, value}});
}

std::string Prometheus::any_of(const std::vector<std::string>& values) {
  std::string pattern;
  for (const std::string& value : values) {
    pattern += pattern.empty() ? "" : "|";
    for (const char c : value)
      pattern += is_letter(c) || is_digit(c) ? std::string(1, c)
                                             : fmt::format("\\\\x{:02x}", static_cast<unsigned char>(c));
  }
  return "(" + pattern + ")";
}

std::vector<Prometheus::Series> Prometheus::query(const std::string& expression, Span span, Seconds step) {
  // Without `nocache`, VictoriaMetrics moves the points to multiples of the step. Others ignore it.
  http::Request request{"POST", "/api/v1/query_range", headers_,
                        fmt::format("query={}&start={:.3f}&end={:.3f}&step={:.3f}&nocache=1",
                                    http::percent_encode(expression), span.from, span.to, step)};
  return series_in(client_.send(std::move(request)), span, url_.text());
}

std::vector<Prometheus::Series> Prometheus::series_in(const http::Response& response, Span span,
                                                      std::string_view source) {
  if (const std::string excess = json_excess(response.body, {.depth = 16, .values = 8'000'000});
      !excess.empty())
    throw Error("the answer of {} is not read: {}", source, excess);
  const auto json = nlohmann::json::parse(response.body, nullptr, false);
  try {
    if (json.at("status") != "success")
      throw Error("{} says: {}", source, json.at("error").get<std::string>().substr(0, 200));
    refuse_partial_answer(json, source);
    std::vector<Series> all;
    for (const auto& result : json.at("data").at("result")) {
      Series& series =
          all.emplace_back(Series{result.at("metric").get<std::map<std::string, std::string>>()});
      for (const auto& point : result.at("values"))
        if (const auto value = to_number<double>(point.at(1).get_ref<const std::string&>());
            value >= 0.0 && value < 1e18)
          series.points.emplace_back(std::clamp(point.at(0).get<double>(), span.from, span.to), *value);
    }
    return all;
  } catch (const nlohmann::json::exception&) {
    if (response.status == 401 || response.status == 403)
      throw Error("{} answers HTTP {}; check prometheus.token_file, login_file and tenant", source,
                  response.status);
    throw Error(
        "{} answers HTTP {}, and not as Prometheus does; check prometheus.url and prometheus.token_file",
        source, response.status);
  }
}

}  // namespace crossjack
