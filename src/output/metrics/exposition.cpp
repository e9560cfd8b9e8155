#include "output/metrics/exposition.h"

#include <fmt/format.h>

namespace crossjack::views {

void Exposition::family(std::string name, std::string_view help) {
  name_ = std::move(name);
  help_ = help;
}

void Exposition::sample(std::string_view label_text, Figure value) {
  if (!value) return;
  const auto out = std::back_inserter(text_);
  if (!help_.empty())
    fmt::format_to(out, "# HELP {0} {1}\n# TYPE {0} {2}\n", name_, std::exchange(help_, {}),
                   name_.ends_with("_total") ? "counter" : "gauge");
  text_.append(name_).append("{").append(label_text);
  fmt::format_to(out, "}} {}\n", *value);
}

std::string exported_name(Metric metric) {
  return fmt::format("crossjack_{}{}{}", metric->scope == Scope::job ? "job_" : "", metric->name,
                     metric->kind == Kind::counter ? "_total" : "");
}

}  // namespace crossjack::views
