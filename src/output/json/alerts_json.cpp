#include "output/json/alerts_json.h"

#include "base/json_limits.h"
#include "model/json/mapping.h"

namespace crossjack::views {

template <>
struct Keys<AlertsStatus> {
  static void list(auto& key, auto& run) {
    key("start_time", run.start_time);
    key("end_time", run.end_time);
    key("is_whole", run.is_whole);
    key("problems", run.problems);
    key("notes", run.notes);
  }
};

std::string alerts_status_json(const AlertsStatus& run) { return JsonWriter::write(run).line(); }

AlertsStatus alerts_status_from_json(std::string_view text) {
  try {
    AlertsStatus run;
    JsonReader::read(JsonTree::parse(text, 3).view(), run);
    if (run.start_time <= 0) throw UnexpectedJson();
    return run;
  } catch (const UnexpectedJson&) {
    throw Error("its .status file is not what `crossjack alerts --output` writes");
  }
}

std::string saved_alerts_json(std::string_view saved, Figure time,
                              const std::optional<AlertsStatus>& last_run, Timestamp now) {
  constexpr JsonLimits limits{.depth = 5, .values = 2'000'000, .keys = 100};
  try {
    const JsonTree alerts = JsonTree::parse(checked_json(saved, limits), limits.depth);
    for (const auto& [flag, rows] : alerts.view().members())
      for (std::size_t i = 0; i < rows.length(); ++i)
        if (rows.item(i).kind() != JsonView::Kind::object) throw UnexpectedJson();
    const auto answer = [&](JsonWriter& key) {
      key.whole("time", time);
      key.whole("age_seconds", time ? Figure(std::max(0.0, std::floor(now - *time))) : std::nullopt);
      key("last_run", last_run);
      key("alerts", alerts.view());
    };
    return JsonWriter::write(answer).line();
  } catch (const UnexpectedJson&) {
    throw Error("it is not what `crossjack alerts --json` prints");
  }
}

}  // namespace crossjack::views
