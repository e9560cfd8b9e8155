#include <ctime>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/error.h"
#include "base/hostlist.h"
#include "base/json_limits.h"
#include "base/text.h"
#include "sources/ldms/samples.h"

namespace crossjack::ldms {
namespace {

// One metric set of one listing.
struct MetricSet {
  std::string instance;  // "NODE/SAMPLER"
  Figure time;
  std::map<std::string, double, std::less<>> values;

  // procstat2 has a record for all CPUs, and then one for each.
  void count_cpu() { ++values["cores_up"]; }

  void hand_over(const Wanted& wanted, const Take& take) const {
    std::string_view name = instance;
    const auto node = short_host_name(take_until(name, '/'));
    if (!time || *time < wanted.span.from || *time > wanted.span.to || !wanted.nodes.contains(node)) return;
    const Values value = [&](std::string_view metric) {
      const auto found = values.find(metric);
      return found == values.end() ? std::nullopt : Figure(found->second);
    };
    take({*time, std::string(node), value("job_id"), reading_of(value), false, others_of(value, wanted)});
  }
};

MetricSet set_in(const nlohmann::json& json) {
  MetricSet set{json.at("inst_name"), json.at("timestamp").get<double>()};
  for (const nlohmann::json& metric : json.at("metrics")) {
    if (!metric.contains("value")) continue;
    const nlohmann::json& value = metric.at("value");
    if (value.is_number()) set.values[metric.at("name")] = value;
    if (metric.at("name") != "cpu_list") continue;
    for (const nlohmann::json& record : value) {
      if (record.at("name").at("value") != "cpu") {
        set.count_cpu();
        continue;
      }
      for (const auto& field : record.items())
        if (field.value().at("value").is_number()) set.values[field.key()] = field.value().at("value");
    }
  }
  return set;
}

void read_json(std::string_view text, const Wanted& wanted, const Take& take) {
  std::istringstream stream{std::string(checked_json(text, {.depth = 12, .values = 4'000'000}))};
  try {
    for (nlohmann::json listing; !(stream >> std::ws).eof();) {
      stream >> listing;
      for (const nlohmann::json& set : listing.at("set_data")) set_in(set).hand_over(wanted, take);
    }
  } catch (const nlohmann::json::parse_error&) {
    if (!stream.eof()) throw Error("its JSON is damaged");
  } catch (const nlohmann::json::exception&) {
    throw Error("it is not the output of `ldms_ls -l -f json`");
  }
}

// "Fri Dec 25 10:42:48 2026 +0000 [2205us]"
Figure update_time(std::string_view text) {
  std::tm parts{};
  if (::strptime(std::string(text).c_str(), "%a %b %d %H:%M:%S %Y %z", &parts) == nullptr)
    return std::nullopt;
  const auto offset = static_cast<double>(parts.tm_gmtoff);
  take_until(text, '[');
  return static_cast<double>(::timegm(&parts)) - offset +
         to_number<double>(take_until(text, 'u')).value_or(0) / 1e6;
}

void read_text(std::string_view text, const Wanted& wanted, const Take& take) {
  constexpr std::size_t most_metrics = 100'000;
  constexpr std::string_view mark = ": consistent, last update: ";
  constexpr auto cpu_columns =
      std::to_array<const char*>({"user", "nice", "system", "idle", "iowait", "irq", "softirq"});
  MetricSet set;
  // A blank line ends each set, so one that is unfinished is never handed over.
  while (text.find('\n') != std::string_view::npos) {
    const auto line = trim(take_until(text, '\n'));
    const auto first = word_at(line, 0);
    if (line.empty()) {
      std::exchange(set, {}).hand_over(wanted, take);
    } else if (const auto at = line.find(mark); at != std::string_view::npos) {
      set = {std::string(line.substr(0, at)), update_time(line.substr(at + mark.size()))};
    } else if (first == "\"cpu\"") {
      for (std::size_t i = 0; i < cpu_columns.size(); ++i)
        if (const Figure value = to_number<double>(word_at(line, static_cast<int>(i) + 1)))
          set.values[cpu_columns[i]] = *value;
    } else if (first.starts_with("\"cpu")) {
      set.count_cpu();
    } else if (const Figure value = to_number<double>(word_at(line, 3)); value && first.size() == 1) {
      set.values[std::string(word_at(line, 2))] = *value;
      if (set.values.size() > most_metrics)
        throw Error("a set has more than {} metrics", format_count(most_metrics));
    }
  }
}

}  // namespace

void read_listings(std::string_view text, const Wanted& wanted, const Take& take) {
  (trim(text).starts_with('{') ? read_json : read_text)(text, wanted, take);
}

}  // namespace crossjack::ldms
