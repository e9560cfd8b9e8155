#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "base/labels.h"
#include "base/units.h"
#include "model/metric.h"

namespace crossjack::views {

inline constexpr const char* exposition_type = "text/plain; version=0.0.4; charset=utf-8";

// Prometheus's text format.
class Exposition {
 public:
  // A name that ends in "_total" is a counter's. It is written with its first sample.
  void family(std::string name, std::string_view help);
  // An unknown value has no sample.
  void sample(std::string_view label_text, Figure value);

  std::string take() { return std::move(text_); }

 private:
  std::string text_;
  std::string name_;
  std::string_view help_;
};

// "crossjack_job_cpu_seconds_total"
std::string exported_name(Metric metric);

}  // namespace crossjack::views
