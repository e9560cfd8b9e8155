#include "base/times.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <ctime>

#include "base/calendar_time.h"
#include "base/os/host.h"
#include "base/text.h"

namespace crossjack {
namespace {

constexpr std::int64_t seconds_in_day = 86400;

// What a time's text says, before the numbers of its date are put in order.
struct Written {
  std::array<int, 3> numbers{};
  std::array<std::size_t, 3> digits{};
  std::size_t count = 0;
  int named_month = 0;
  bool dotted = false;
  bool dashed = false;
  std::optional<int> clock;   // Seconds since midnight.
  std::optional<int> offset;  // Seconds east of UTC.
};

std::string_view take_while(std::string_view& text, bool (*wanted)(char)) {
  std::size_t length = 0;
  while (length < text.size() && wanted(text[length])) ++length;
  const auto head = text.substr(0, length);
  text.remove_prefix(length);
  return head;
}

bool take(std::string_view& text, char mark) {
  if (!text.starts_with(mark)) return false;
  text.remove_prefix(1);
  return true;
}

bool set_clock(int hours, int minutes, int seconds, Written& written) {
  if (written.clock || hours > 24 || minutes > 59 || seconds > 60) return false;
  written.clock = hours * 3600 + minutes * 60 + seconds;
  return true;
}

// What follows the hour and its colon.
bool take_clock(std::string_view& text, int hours, Written& written) {
  const auto minutes = to_number<int>(take_while(text, is_digit));
  const auto seconds = take(text, ':') ? to_number<int>(take_while(text, is_digit)) : 0;
  if (text.size() > 1 && is_digit(text[1]) && (take(text, '.') || take(text, ',')))
    take_while(text, is_digit);
  return minutes && seconds && set_clock(hours, *minutes, *seconds, written);
}

// "+02", "+0200" or "+02:00".
bool take_offset(std::string_view& text, Written& written) {
  const int sign = text.front() == '-' ? -1 : 1;
  text.remove_prefix(1);
  const auto head = take_while(text, is_digit);
  const auto tail = take(text, ':') ? take_while(text, is_digit) : head.size() == 4 ? head.substr(2) : "0";
  const auto hours = to_number<int>(head.substr(0, 2));
  const auto minutes = to_number<int>(tail);
  if (!hours || !minutes || *hours > 14 || *minutes > 59) return false;
  written.offset = sign * (*hours * 3600 + *minutes * 60);
  return true;
}

bool understand_word(std::string_view text, Written& written) {
  constexpr std::array<std::string_view, 19> names{
      "january",   "february",  "march",   "april",    "may",      "june",   "july",
      "august",    "september", "october", "november", "december", "monday", "tuesday",
      "wednesday", "thursday",  "friday",  "saturday", "sunday"};
  if (text == "T") return true;
  const std::string word = to_lower(text);
  if (word == "z" || word == "utc" || word == "gmt") {
    written.offset = 0;
  } else if (word == "am" || word == "pm") {
    if (!written.clock || *written.clock >= 13 * 3600) return false;
    written.clock = *written.clock % (12 * 3600) + (word == "pm" ? 12 * 3600 : 0);
  } else if (word != "t" && word != "at" && word != "st" && word != "nd" && word != "rd" && word != "th") {
    const auto* name = std::ranges::find_if(names, [&](auto each) { return each.starts_with(word); });
    if (word.size() < 3 || name == names.end()) return false;
    if (name - names.begin() < 12) written.named_month = static_cast<int>(name - names.begin()) + 1;
  }
  return true;
}

bool take_number(std::string_view& text, Written& written) {
  const auto digits = take_while(text, is_digit);
  const auto number = to_number<int>(digits);
  if (!number || digits.size() > 8) return false;
  if (take(text, ':')) return take_clock(text, *number, written);
  if (digits.size() == 8 && written.count == 0) {
    written.numbers = {*number / 10000, *number / 100 % 100, *number % 100};
    written.digits = {4, 2, 2};
    written.count = 3;
    return true;
  }
  if (digits.size() == 6 && written.count == 3 && !written.clock) {
    return set_clock(*number / 10000, *number / 100 % 100, *number % 100, written);
  }
  if (digits.size() > 4 || written.count == 3) return false;
  written.numbers.at(written.count) = *number;
  written.digits.at(written.count++) = digits.size();
  return true;
}

std::optional<Written> scan(std::string_view text) {
  Written written;
  while (!text.empty()) {
    const char first = text.front();
    bool understood = true;
    if (is_digit(first)) {
      understood = take_number(text, written);
    } else if (is_letter(first)) {
      understood = understand_word(take_while(text, is_letter), written);
    } else if (written.clock && (first == '+' || first == '-')) {
      understood = take_offset(text, written);
    } else {
      understood = std::string_view("-/., _").find(first) != std::string_view::npos;
      written.dotted |= first == '.';
      written.dashed |= first == '-';
      text.remove_prefix(1);
    }
    if (!understood) return std::nullopt;
  }
  // In 26-03-01, even the year could be at either end.
  if (written.dashed && written.count == 3 && written.digits[0] < 4 && written.digits[2] < 4)
    return std::nullopt;
  if (written.count != (written.named_month != 0 ? 2 : 3)) return std::nullopt;
  return written;
}

std::chrono::year_month_day date_of(int year, int month, int day_of_month) {
  if (year < 100) year += year < 70 ? 2000 : 1900;
  return std::chrono::year(year) / std::min(month, 13) / std::min(day_of_month, 32);
}

std::chrono::year_month_day date_in(const Written& written, DateOrder& order, std::string_view text) {
  const auto [first, second, third] = written.numbers;
  const bool year_first = written.digits[0] == 4;
  if (written.named_month != 0)
    return year_first ? date_of(first, written.named_month, second)
                      : date_of(second, written.named_month, first);
  if (year_first) return date_of(first, second, third);
  const auto day_first = date_of(third, second, first);
  const auto month_first = date_of(third, first, second);
  if (written.dotted || first == second || (!day_first.ok() && !month_first.ok())) return day_first;
  if (order == DateOrder::unknown) {
    if (day_first.ok() && month_first.ok())
      throw AmbiguousDate("in '{}' the day may come first or the month; give --date-order dmy or mdy", text);
    order = day_first.ok() ? DateOrder::day_first : DateOrder::month_first;
  }
  return order == DateOrder::day_first ? day_first : month_first;
}

std::int64_t offset_at(std::int64_t moment) {
  const std::time_t time = moment;
  std::tm local{};
  ::localtime_r(&time, &local);
  return local.tm_gmtoff;
}

}  // namespace

Moments TimeReader::from_local(std::int64_t wall) {
  if (const std::int64_t today = wall / seconds_in_day; today != steady_day_) {
    const std::int64_t before = offset_at((today - 1) * seconds_in_day);
    const std::int64_t after = offset_at((today + 2) * seconds_in_day);
    if (before != after) {
      const bool fits_before = offset_at(wall - before) == before;
      const bool fits_after = offset_at(wall - after) == after;
      return {static_cast<Timestamp>(wall - (fits_after && !fits_before ? after : before)),
              static_cast<Timestamp>(wall - (fits_after ? after : before))};
    }
    steady_day_ = today;
    steady_offset_ = before;
  }
  const auto moment = static_cast<Timestamp>(wall - steady_offset_);
  return {moment, moment};
}

std::optional<Moments> TimeReader::read(std::string_view text) {
  constexpr std::size_t longest_text = 64;
  if (text.size() > longest_text) return std::nullopt;
  const Figure whole = to_number<std::uint32_t>(text);  // Much the faster of the two.
  if (const auto epoch = whole ? whole : to_number<double>(text);
      epoch && text.size() != std::string_view("20251231").size()) {
    // Small numbers are a spreadsheet's count of days, whose origin differs between programs.
    if (*epoch < 1e8 || *epoch > 1e11) return std::nullopt;
    return Moments{std::floor(*epoch), std::floor(*epoch)};
  }
  const auto written = scan(text);
  if (!written) return std::nullopt;
  const auto date = date_in(*written, order_, text);
  if (!date.ok() || date.year() < std::chrono::year(1973)) return std::nullopt;
  const std::int64_t wall =
      std::chrono::sys_days(date).time_since_epoch().count() * seconds_in_day + written->clock.value_or(0);
  if (!written->offset) return from_local(wall);
  const auto moment = static_cast<Timestamp>(wall - *written->offset);
  return Moments{moment, moment};
}

Timestamp parse_time_option(std::string_view text, std::string_view option, Timestamp now, DateOrder order) {
  std::string word = to_lower(trim(text));
  const auto date_at = [](Timestamp time) { return fmt::format("{:%Y-%m-%d} ", local_calendar(time)); };
  if (word == "now") return now;
  const auto ago = after_prefix(word, "now-");
  if (const Figure age = ago || !all_digits(word) ? parse_length_of_time(ago.value_or(word)) : std::nullopt)
    return std::max(0.0, now - *age);
  if (word == "today" || word == "midnight") word = date_at(now);
  if (word == "yesterday") word = date_at(now - day);
  if (word.find(':') <= 2) word.insert(0, date_at(now));
  if (const auto moments = TimeReader(order).read(trim(word))) return moments->earlier;
  throw UsageError("{} must be a time such as 2025-03-31, 2025-03-31T14:00, yesterday or now-3days, not '{}'",
                   option, text.substr(0, 40));
}

void use_time_zone(const std::string& name) {
  // The C library takes any unknown name for UTC.
  const std::string zones = environment("TZDIR").value_or("/usr/share/zoneinfo");
  const std::string path = zones + "/" + name;
  if (name != "UTC" &&
      (name.empty() || ::access((path + "/.").c_str(), F_OK) == 0 || ::access(path.c_str(), R_OK) != 0))
    throw UsageError("'{}' is not a time zone in {}; they look like Europe/Oslo", name.substr(0, 60), zones);
  ::setenv("TZ", name.c_str(), 1);
  ::tzset();
}

}  // namespace crossjack
