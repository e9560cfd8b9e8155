#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/config/settings.h"
#include "base/net/http_client.h"
#include "model/spans.h"

namespace crossjack {

// Prometheus's query API, for one thread at a time. Failures throw an Error that names the cause.
class Prometheus {
 public:
  struct Series {
    std::map<std::string, std::string> labels;
    std::vector<std::pair<Timestamp, double>> points;

    // The short host name in its `instance`.
    [[nodiscard]] std::string_view node() const;
  };

  // From the section `prometheus`, whose url must be set.
  explicit Prometheus(const Settings& settings);

  std::vector<Series> query(const std::string& expression, Span span, Seconds step);
  // Of the answer to one.
  static std::vector<Series> series_in(const http::Response& response, Span span, std::string_view source);

  // `label="value"`, and `label=~"a|b"`, in which any text stays text.
  static std::string equals(std::string_view label, std::string_view value);
  static std::string any_of(const std::vector<std::string>& values);

 private:
  http::Url url_;
  http::Client client_;
  http::Headers headers_;
};

}  // namespace crossjack
