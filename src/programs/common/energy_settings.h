#pragma once

#include "base/config/settings.h"
#include "base/error.h"
#include "model/carbon.h"
#include "model/power_model.h"

namespace crossjack {

inline PowerModel power_model_from(const Settings& settings) {
  return {settings.amount("energy.cpu_watts"), settings.number("energy.gpu_watts"),
          settings.number("energy.idle_share"), settings.number("energy.memory_watts")};
}

// Without the hourly series.
inline CarbonIntensity intensity_from(const Settings& settings) {
  const Figure fixed = settings.amount("carbon.intensity");
  const std::string& country = settings.text("carbon.country");
  if (fixed && !country.empty())
    throw UsageError("carbon.intensity and carbon.country are both set; keep one");
  if (fixed) return CarbonIntensity(*fixed);
  return CarbonIntensity(country.empty() ? world_intensity() : country_intensity(country));
}

}  // namespace crossjack
