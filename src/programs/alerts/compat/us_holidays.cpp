#include "programs/alerts/compat/us_holidays.h"

#include <initializer_list>

namespace crossjack::alerts {
namespace {

bool is_fixed_holiday(std::chrono::year_month_day date) {
  using namespace std::chrono;
  const auto day_of_year = date.month() / date.day();
  return day_of_year == January / 1 || day_of_year == June / 19 || day_of_year == July / 4 ||
         day_of_year == November / 11 || day_of_year == December / 25;
}

}  // namespace

bool is_federal_holiday(std::chrono::year_month_day date) {
  using namespace std::chrono;
  const sys_days today(date);
  const year this_year = date.year();
  for (const sys_days moving :
       {sys_days(this_year / January / Monday[3]), sys_days(this_year / February / Monday[3]),
        sys_days(this_year / May / Monday[last]), sys_days(this_year / September / Monday[1]),
        sys_days(this_year / October / Monday[2]), sys_days(this_year / November / Thursday[4])})
    if (today == moving) return true;
  return is_fixed_holiday(date) || (weekday(today) == Friday && is_fixed_holiday(today + days(1))) ||
         (weekday(today) == Monday && is_fixed_holiday(today - days(1)));
}

}  // namespace crossjack::alerts
