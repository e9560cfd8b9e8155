#include "analysis/alerts/entry.h"

#include "analysis/alerts/rule.h"
#include "base/hostlist.h"
#include "base/text.h"

namespace crossjack::alerts {

double Entry::number(std::string_view key) const {
  if (const auto set = numbers.find(key); set != numbers.end()) return set->second;
  const auto known = std::ranges::find(rule->keys, key, &Key::name);
  return known == rule->keys.end() ? unmeasured : known->usual;
}

std::string Entry::text(std::string_view key, std::string_view otherwise) const {
  const auto set = texts.find(key);
  return std::string(set == texts.end() ? otherwise : std::string_view(set->second));
}

bool Entry::covers(const Origin& origin) const {
  return origin.cluster == cluster && !has_several_partitions(origin) &&
         (partitions.empty() || partitions.contains(origin.partition)) &&
         !excluded_partitions.contains(origin.partition) && !excluded_qos.contains(origin.qos);
}

bool Entry::covers_nodes_of(const JobFacts& job) const {
  if (nodes.empty()) return true;
  const auto names = job.node_list == nullptr ? std::nullopt : expand_hostlist(*job.node_list);
  return names && std::ranges::all_of(*names, [&](const std::string& node) {
           return nodes.contains(std::string(short_host_name(node)));
         });
}

std::string Entry::partitions_key() const {
  return partitions.empty() ? "ALL-PARTITIONS" : join({partitions.begin(), partitions.end()}, ",");
}

}  // namespace crossjack::alerts
