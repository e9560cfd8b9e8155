#include "collect/power/shared_power.h"

#include <fmt/core.h>

#include "base/os/dir.h"
#include "base/os/kernel_text.h"

namespace crossjack {

std::string power_file_for(const std::string& socket_path) {
  constexpr std::string_view ending = ".sock";
  return socket_path.substr(0, socket_path.size() - (socket_path.ends_with(ending) ? ending.size() : 0)) +
         ".power";
}

std::string shared_power_text(const SharedPower& power, Timestamp good_until) {
  std::string text = fmt::format("good_until {:.0f}\n", std::ceil(good_until));
  if (power.watts) text += fmt::format("watts {:.0f}\n", *power.watts);
  if (power.idle_watts) text += fmt::format("idle_watts {:.0f}\n", *power.idle_watts);
  return text;
}

SharedPower read_shared_power(const std::string& path, Timestamp now) {
  const auto [good_until, watts, idle_watts] =
      parse_keyed(Dir(".").read(path).value_or(""), {"good_until", "watts", "idle_watts"});
  return good_until >= now ? SharedPower{watts, idle_watts} : SharedPower{};
}

}  // namespace crossjack
