#include "sources/jobstats/js1.h"

#include <nlohmann/json.hpp>

#include "base/codec/base64.h"
#include "base/codec/gzip.h"
#include "base/error.h"
#include "base/hostlist.h"
#include "base/json_limits.h"
#include "base/text.h"

namespace crossjack::jobstats {
namespace {

using Json = nlohmann::json;

constexpr std::size_t largest_json_mib = 16;

// Null if the comment is no summary.
Json nodes_in(std::string_view comment) {
  if (comment.starts_with("js1:h4s")) throw Error("Slurm has put it in lower case");
  const auto payload = trim(after_prefix(comment, marker).value_or(""));
  if (payload.empty() || payload == "Short" || payload == "None") return {};
  const auto packed = wire::from_base64(payload);
  if (!packed) throw Error("it is damaged or cut short");
  const std::string text = gunzip(*packed, largest_json_mib);
  Json json = Json::parse(checked_json(text, {.depth = 8}), nullptr, false);
  if (!json.contains("nodes") || !json["nodes"].is_object()) throw Error("it has no nodes");
  return std::move(json["nodes"]);
}

Figure figure_in(const Json& value) {
  return value.is_number() ? plausible(value.get<double>()) : std::nullopt;
}

using Node = JobstatsSummary::Node;

// An integer, or a number with one decimal.
Json trimmed(double value) {
  value = std::round(value * 10) / 10;
  return value == std::floor(value) && std::abs(value) < 0x1p62 ? Json(std::llround(value)) : Json(value);
}

std::string with_totals(Json nodes, Totals totals) {
  return Json{{"nodes", nodes.is_null() ? Json::object() : std::move(nodes)},
              {"total_time", trimmed(totals.elapsed)},
              {"gpus", trimmed(totals.gpus)}}
      .dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace

std::optional<JobstatsSummary> decode(std::string_view comment) {
  const Json nodes = nodes_in(comment);
  if (nodes.empty()) return std::nullopt;
  if (nodes.size() > max_hosts) throw Error("it has more than {} nodes", format_count(max_hosts));
  JobstatsSummary summary;
  for (const auto& entry : nodes.items()) {
    const Json& figures = entry.value();
    Node& node = summary.nodes[entry.key()];
    for (const auto& [key, figure] : node_keys)
      if (const auto found = figures.find(std::string(key)); found != figures.end())
        node.*figure = figure_in(*found);
    for (const auto& [key, figure] : gpu_keys)
      if (const auto cards = figures.find(std::string(key)); cards != figures.end() && cards->is_object())
        for (const auto& card : cards->items()) node.gpus[card.key()].*figure = figure_in(card.value());
  }
  return summary;
}

std::string compact_json(const JobstatsSummary& summary, Totals totals) {
  Json nodes;
  for (const auto& [name, node] : summary.nodes) {
    for (const auto& [key, figure] : node_keys)
      if (const Figure value = node.*figure)
        nodes[name][std::string(key)] = trimmed(figure == &Node::cpu_seconds ? *value : std::round(*value));
    for (const auto& [minor, gpu] : node.gpus)
      for (const auto& [key, figure] : gpu_keys)
        if (const Figure value = gpu.*figure) nodes[name][std::string(key)][minor] = trimmed(*value);
  }
  return with_totals(std::move(nodes), totals);
}

std::string compact_json(std::string_view comment, Totals totals) {
  return with_totals(nodes_in(comment), totals);
}

std::string indented(std::string_view json) { return Json::parse(json).dump(4, ' ', true) + "\n"; }

std::string encode(std::string_view json) { return wire::to_base64(gzip(json, Packing::smallest)); }

}  // namespace crossjack::jobstats
