#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/net/http.h"
#include "model/spans.h"

// What all routes share.

namespace crossjack {

inline constexpr std::size_t end_of_time = 100'000'000'000;

// The parameters of a query. A bad one throws a UsageError.
class Parameters {
 public:
  // A misspelt filter must not pass for none.
  Parameters(std::string_view query, const std::vector<std::string>& known);

  std::string text(const std::string& name) { return values_[name]; }
  std::size_t number(const std::string& name, std::size_t fallback, std::size_t lowest, std::size_t highest);
  bool is_true(const std::string& name);
  // Empty if it is absent.
  std::string one_of(const std::string& name, const std::vector<std::string>& choices);
  Span period();  // From `start` to `end`.

 private:
  std::map<std::string, std::string> values_;
};

// "-" stands for any.
std::string cluster_in(const std::string& text);

http::Response json_response(unsigned status, std::string body);

}  // namespace crossjack
