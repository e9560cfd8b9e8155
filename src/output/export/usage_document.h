#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "model/report.h"

// An ended run for other people's accounting. docs/admins/export.md lists the fields.

namespace crossjack::views {

// What each of our own fields' names starts with.
inline constexpr std::string_view own_field_prefix = "Crossjack";

struct UsageDocument {
  std::string id;
  std::string json;  // Flat, with condor_adstash's names for what that has too.
};

// `report` is of the same run, which has started and ended. A job with several documents is counted in its
// first.
UsageDocument usage_document(const Run& run, const Report& report, bool is_first_run);

// How the site presents itself. It is applied as a document leaves, so a change holds for all that still
// wait.
struct Sender {
  std::string site;
  std::string probe;
  std::string virtual_organization;
  bool payload = false;
  std::string index;
  std::function<std::string(const std::string&)> pseudonym;  // Users go by their names without it.
};

nlohmann::ordered_json as_sent(const UsageDocument& document, const Sender& sender);

// Two lines of a request to Elasticsearch's _bulk.
std::string bulk_item(const UsageDocument& document, const Sender& sender);
// The same with another action than `create`.
std::string bulk_action(const char* name, const UsageDocument& document, const Sender& sender);
// What makes an index for them.
std::string bulk_index_definition();

}  // namespace crossjack::views
