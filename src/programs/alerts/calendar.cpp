#include "programs/alerts/calendar.h"

#include "base/calendar_time.h"
#include "base/os/files.h"
#include "base/os/subprocess.h"
#include "base/text.h"
#include "base/times.h"
#include "programs/alerts/compat/us_holidays.h"

namespace crossjack::alerts {
namespace {

namespace chrono = std::chrono;

Timestamp midnight_before(Date date) {
  std::tm local{.tm_mday = static_cast<int>(unsigned{date.day()}),
                .tm_mon = static_cast<int>(unsigned{date.month()}) - 1,
                .tm_year = int{date.year()} - 1900,
                .tm_isdst = -1};
  return static_cast<Timestamp>(std::mktime(&local));
}

std::vector<Moments> dates_between(std::string line, std::string_view separators) {
  std::ranges::replace_if(
      line, [&](char c) { return separators.find(c) != std::string_view::npos; }, '\n');
  std::vector<Moments> dates;
  for (const auto piece : split(line, '\n'))
    if (const auto time = TimeReader().read(trim(piece))) dates.push_back(*time);
  return dates;
}

}  // namespace

Date date_at(Timestamp time) {
  const std::tm local = local_calendar(time);
  return chrono::year(local.tm_year + 1900) / (local.tm_mon + 1) / local.tm_mday;
}

std::string date_text(Timestamp time) { return fmt::format("{:%Y-%m-%d}", local_calendar(time)); }

std::vector<Timestamp> day_starts(Span period) {
  std::vector<Timestamp> starts{period.from};
  for (auto date = chrono::sys_days(date_at(period.from)) + chrono::days(1);
       midnight_before(date) < period.to; date += chrono::days(1))
    starts.push_back(midnight_before(date));
  starts.push_back(period.to);
  return starts;
}

Span month_named(std::string_view text, Timestamp now) {
  auto month = date_at(now).year() / date_at(now).month() - chrono::months(1);
  if (!text.empty()) {
    const int year = to_number<std::uint16_t>(take_until(text, '-')).value_or(0);
    month = chrono::year(year) / to_number<std::uint8_t>(text).value_or(0);
    if (!month.ok() || year < 1973 || year > 2100)
      throw UsageError("--month must be a year and a month, such as 2026-02");
  }
  return {midnight_before(month / 1), midnight_before((month + chrono::months(1)) / 1)};
}

std::vector<Date> read_holidays(std::string_view text, const std::string& path) {
  text = without_bom(text);
  const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  if (text.find('\0') != std::string_view::npos) throw UsageError("{} is not text in UTF-8", path);
  std::vector<Date> dates;
  for (std::size_t number = 1; !text.empty(); ++number) {
    std::string_view line = take_until(text, line_end);
    std::string words(trim(take_until(line, '#')));
    std::erase(words, '"');
    // A title or a header has at most a year.
    const auto digits = std::ranges::count_if(words, is_digit);
    if (digits == 0 ||
        (digits == 4 && dates.empty() && words.find("20") != std::string::npos && !is_digit(words.front())))
      continue;
    const auto fault = [&](std::string_view what) {
      return UsageError("{}, line {}: '{}' {}; write it as 2026-12-25", path, number, words.substr(0, 40),
                        what);
    };
    std::optional<Moments> time;
    try {
      time = TimeReader().read(words);
      const auto in_cells = dates_between(words, ",;|\t");
      const auto in_words = dates_between(words, " ,;|\t");
      if (!time && std::max(in_cells.size(), in_words.size()) > 1)
        throw UsageError("{}, line {}: it has several dates; give each holiday a line", path, number);
      if (!time && !in_cells.empty()) time = in_cells.front();
      if (!time && !in_words.empty()) time = in_words.front();
    } catch (const AmbiguousDate&) {
      throw fault("may have the day first or the month");
    }
    if (!time) throw fault("is no date");
    dates.push_back(date_at(time->earlier));
  }
  return dates;
}

bool is_workday(const SiteConfig& config, Timestamp now) {
  const std::string method = config.text("workday-method");
  const Date today = date_at(now);
  if (method == "always") return true;
  if (method == "custom") {
    const std::string command = config.needed("workday-command", "workday-method: custom");
    const std::string answer(trim(output_of({{command, date_text(now)}})));
    if (answer != "yes" && answer != "no") throw Error("{} must print yes or no", command);
    return answer == "yes";
  }
  const bool is_weekday = chrono::weekday(today).iso_encoding() <= 5;
  if (method == "usa") return is_weekday && !is_federal_holiday(today);
  const std::string path = config.needed("holidays-file", "workday-method: file");
  return std::ranges::count(read_holidays(read_file(path, 1 << 20), path), today) == 0 && is_weekday;
}

}  // namespace crossjack::alerts
