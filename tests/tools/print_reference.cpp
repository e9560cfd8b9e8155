// Prints docs/reference.md from the tables in the code.

#include <fmt/core.h>

#include "base/config/settings.h"
#include "model/metric.h"

namespace crossjack {
namespace {

std::string code(std::string_view text) { return text.empty() ? "" : fmt::format("`{}`", text); }

void print_settings() {
  fmt::print(R"(## Settings

Settings live in `/etc/crossjack/config.yaml`, or the file that `CROSSJACK_CONFIG` names: `agent.key_file` is
`key_file:` under `agent:`. Those of `agent`, `server` and `client` (the `crossjack` command) are also flags, such as `--key-file`.
Flags beat the environment, which beats the file. An unknown or repeated key is an error.

| Setting | Default | Environment | Meaning |
|---|---|---|---|
)");
  for (const SettingInfo& setting : setting_table)
    fmt::print("| `{}` | {} | {} | {} |\n", setting.name, code(setting.fallback),
               code(setting.variable != nullptr ? setting.variable : ""), setting.help);
}

void print_metrics() {
  fmt::print(R"(
## Metrics

These are the keys of `metrics` in a report's JSON, where each has a `value`, a `mean` and a `peak`. For a counter the
value is the total and the others are rates per second; for a gauge the value is the last reading. A `node_` metric is
the whole node's while the job was there, whoever caused it. A `gpu_` metric is in the `metrics` of each of `gpus`.

| Metric | Kind | Timeline | Meaning |
|---|---|---|---|
)");
  for (const MetricInfo& metric : metric_table)
    fmt::print("| `{}` | {} | {} | {} |\n", metric.name, metric.kind == Kind::counter ? "counter" : "gauge",
               code(metric.series), metric.help);
}

}  // namespace
}  // namespace crossjack

int main() {
  fmt::print(
      "# Reference\n\n<!-- Written by `make docs` from src/base/config/setting_table.h and "
      "src/model/metric.h. "
      "-->\n\n");
  crossjack::print_settings();
  crossjack::print_metrics();
}
