#include "model/carbon.h"

#include <algorithm>

#include "base/error.h"
#include "base/spelling.h"
#include "base/text.h"
#include "model/yearly_intensities.h"

namespace crossjack {

const YearlyIntensity& world_intensity() { return yearly_intensities.front(); }

const YearlyIntensity& country_intensity(std::string_view country) {
  const std::string typed = to_lower(country.substr(0, 60));
  const std::string wanted = typed == "uk" ? "gb" : typed;
  for (const YearlyIntensity& entry : yearly_intensities)
    for (const std::string_view name : {entry.code, entry.long_code, entry.name})
      if (to_lower(name) == wanted) return entry;
  throw UsageError("carbon.country: there is no figure for '{}'; did you mean '{}'?", country.substr(0, 60),
                   nearest_name(wanted, yearly_intensities, &YearlyIntensity::name));
}

CarbonIntensity::CarbonIntensity(const YearlyIntensity& yearly)
    : grams_per_kwh(yearly.grams_per_kwh),
      source(&yearly == &world_intensity() ? fmt::format("the world average of {}", yearly.year)
                                           : fmt::format("{}, {}", yearly.name, yearly.year)) {}

CarbonIntensity::Mean CarbonIntensity::over(Span span) const {
  span.to = std::max(span.to, span.from + 1e-3);
  if (!series) return {grams_per_kwh, 0};
  double sum = 0;
  Seconds known = 0;
  for (auto entry = series->lower_bound(span.from - hour); entry != series->end() && entry->first < span.to;
       ++entry) {
    const auto next = std::next(entry);
    const Timestamp until = std::min(entry->first + hour, next == series->end() ? span.to : next->first);
    const Seconds length = Span{entry->first, until}.within(span).length();
    sum += entry->second * length;
    known += length;
  }
  return {(sum + grams_per_kwh * (span.length() - known)) / span.length(), known / span.length()};
}

}  // namespace crossjack
