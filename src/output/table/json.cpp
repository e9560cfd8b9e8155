#include "output/table/table.h"

namespace crossjack::views {

void write_fields(JsonWriter& key, const Row& row) {
  for (const Field& field : row) {
    if (const auto* number = std::get_if<double>(&field.value)) {
      key.whole(field.key, *number);
    } else if (const auto* ids = std::get_if<JobIds>(&field.value)) {
      key(field.key, ids->first);
      key(fmt::format("more_{}", field.key), ids->more);
    } else if (const auto* date = std::get_if<DateTime>(&field.value)) {
      key.whole_if(date->time > 0, field.key, std::floor(date->time));
    } else {
      key(field.key, bare_value(field));
    }
  }
}

}  // namespace crossjack::views
