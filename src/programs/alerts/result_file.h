#pragma once

#include "output/json/alerts_json.h"

namespace crossjack::alerts {

// The file of --output, which has the last whole result, and the status of the last run beside it.
// Failures throw an Error.
class ResultFile {
 public:
  // Records that a run has begun, so that one which is killed shows as unfinished.
  explicit ResultFile(std::string path);

  // `json` is the result of a run on whole data. Without it, the earlier result stays.
  void finish(const std::optional<std::string>& json, std::vector<std::string> problems,
              std::vector<std::string> notes = {});

 private:
  void write_status() const;

  std::string path_;
  views::AlertsStatus run_;
};

}  // namespace crossjack::alerts
