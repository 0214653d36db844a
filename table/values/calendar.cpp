#include "table/values/calendar.hpp"

#include <fmt/core.h>

#include <array>
#include <chrono>

#include "base/text.hpp"
#include "table/values/numbers.hpp"

namespace pmgpu::detail::tables {
namespace {

constexpr std::int64_t kNanoseconds = 1'000'000'000;

struct Digits {
  unsigned value = 0;
  unsigned count = 0;
};

/// What is left of a text.
struct MomentText {
  std::string_view rest;

  bool take(std::string_view word) {
    if (!rest.starts_with(word)) return false;
    rest.remove_prefix(word.size());
    return true;
  }
  char take_one_of(std::string_view marks) {
    if (rest.empty() || marks.find(rest.front()) == marks.npos) return 0;
    const char mark = rest.front();
    rest.remove_prefix(1);
    return mark;
  }
  Digits take_digits(unsigned most) {
    Digits digits;
    for (; digits.count < most && !rest.empty() && rest[0] >= '0' && rest[0] <= '9';
         ++digits.count) {
      digits.value = (digits.value * 10) + (rest[0] - '0');
      rest.remove_prefix(1);
    }
    return digits;
  }
  /// In English, whole or by three letters or more; 0 if there is none.
  unsigned take_month_name() {
    constexpr std::array<std::string_view, 12> kNames{
        "january", "february", "march",     "april",   "may",      "june",
        "july",    "august",   "september", "october", "november", "december"};
    std::size_t length = 0;
    while (length < rest.size() && (rest[length] | 32) >= 'a' && (rest[length] | 32) <= 'z')
      ++length;
    if (length < 3) return 0;
    const std::string word = to_lower(rest.substr(0, length));
    for (unsigned month = 0; month < kNames.size(); ++month) {
      if (!kNames[month].starts_with(word)) continue;
      rest.remove_prefix(length);
      take(".");
      return month + 1;
    }
    return 0;
  }
};

std::optional<std::int64_t> day_number(Digits year, unsigned month, unsigned day) {
  if ((year.count != 2 && year.count != 4) || month > 12 || day > 31) return std::nullopt;
  // As POSIX has it.
  if (year.count == 2) year.value += year.value < 69 ? 2000 : 1900;
  const std::chrono::year_month_day date{std::chrono::year(static_cast<int>(year.value)),
                                         std::chrono::month(month), std::chrono::day(day)};
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count();
}

void take_date(MomentText& text, bool year_first, Moment& moment) {
  const auto surely = [&](Digits year, unsigned month, unsigned day) {
    moment.day_first = moment.month_first = day_number(year, month, day);
  };
  if (const unsigned month = text.take_month_name()) {
    text.take_one_of(" -/");
    const Digits day = text.take_digits(2);
    text.take(",");
    if (text.take_one_of(" -/") != 0) surely(text.take_digits(4), month, day.value);
    return;
  }
  const Digits first = text.take_digits(4);
  const char mark = text.take_one_of("-/. ");
  if (first.count == 0 || first.count == 3 || mark == 0) return;
  const unsigned named = text.take_month_name();
  const Digits second = named != 0 ? Digits{named, 2} : text.take_digits(2);
  if (named != 0) text.take(",");
  if (text.take_one_of({&mark, 1}) == 0 || (mark == ' ' && named == 0)) return;
  if (first.count == 4 || (year_first && named == 0)) {
    return surely(first, second.value, text.take_digits(2).value);
  }
  const Digits year = text.take_digits(4);
  // Such as 1.2.10, which is a version.
  if (mark == '.' && year.count == 2 && first.count + second.count < 4) return;
  moment.day_first = day_number(year, second.value, first.value);
  moment.may_start_with_year =
      named == 0 && mark != '.' && year.count == 2 && day_number(first, second.value, year.value);
  if (named != 0) {
    moment.month_first = moment.day_first;
  } else {
    moment.month_first = day_number(year, first.value, second.value);
    if (mark == '.' && (moment.day_first || year.count == 2)) moment.month_first = moment.day_first;
  }
}

bool take_zone(MomentText& text, Moment& moment) {
  moment.has_zone = text.take("Z") || text.take("UTC") || text.take("GMT");
  const char sign = text.take_one_of("+-");
  if (sign == 0) return true;
  const Digits hours = text.take_digits(2);
  text.take(":");
  const Digits minutes = text.take_digits(2);
  moment.has_zone = true;
  moment.nanoseconds +=
      (sign == '+' ? -60 : 60) * kNanoseconds * ((hours.value * 60) + minutes.value);
  return hours.count == 2 && hours.value < 24 && minutes.count != 1 && minutes.value < 60;
}

bool take_time(MomentText& text, Moment& moment) {
  Digits hour = text.take_digits(2);
  if (hour.count == 0 || !text.take(":")) return false;
  const Digits minute = text.take_digits(2);
  const Digits second = text.take(":") ? text.take_digits(2) : Digits{0, 2};
  const Digits fraction = text.take_one_of(".,") != 0 ? text.take_digits(9) : Digits{};
  text.take(" ");
  const bool is_afternoon = text.take("PM") || text.take("pm");
  if (is_afternoon || text.take("AM") || text.take("am")) {
    if (hour.value > 12) return false;
    hour.value = (hour.value % 12) + (is_afternoon ? 12 : 0);
    text.take(" ");
  }
  moment.has_time = true;
  moment.fraction_digits = fraction.count;
  moment.nanoseconds = (((hour.value * 3600) + (minute.value * 60) + second.value) * kNanoseconds) +
                       static_cast<std::int64_t>(fraction.value * power_of_ten(9 - fraction.count));
  return hour.value < 24 && minute.count == 2 && minute.value < 60 && second.count == 2 &&
         second.value < 60 && take_zone(text, moment);
}

}  // namespace

std::string format_date(std::int64_t days) {
  // The calendar repeats after 400 years, and std::chrono knows only 65,535 of them.
  constexpr std::int64_t kCycleDays = 146'097;
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(days % kCycleDays))};
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()) + (days / kCycleDays * 400),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

std::string format_timestamp(Timestamp timestamp) {
  const Wide second = power_of_ten(timestamp.scale);
  const Wide days = floor_div(timestamp.units, second * kDaySeconds);
  const Wide in_day = timestamp.units - (days * second * kDaySeconds);
  const auto seconds = static_cast<unsigned>(in_day / second);
  std::string text =
      fmt::format("{} {:02}:{:02}:{:02}", format_date(static_cast<std::int64_t>(days)),
                  seconds / 3600, seconds / 60 % 60, seconds % 60);
  if (timestamp.scale == 0) return text;
  return text +
         fmt::format(".{:0{}}", static_cast<std::uint64_t>(in_day % second), timestamp.scale);
}

std::optional<std::int64_t> Moment::units(std::int64_t day, unsigned scale) const {
  const auto unit = static_cast<std::int64_t>(power_of_ten(kMostTimestampScale - scale));
  const Wide all = (Wide{day} * kDaySeconds * power_of_ten(scale)) + (nanoseconds / unit);
  if (nanoseconds % unit != 0 || !fits_int64(all)) return std::nullopt;
  return static_cast<std::int64_t>(all);
}

std::optional<Moment> parse_moment(std::string_view text, bool year_first) {
  MomentText left{text};
  Moment moment;
  take_date(left, year_first, moment);
  if (!moment.day_first && !moment.month_first) return std::nullopt;
  if ((left.take(", ") || left.take_one_of("T ") != 0) && !take_time(left, moment))
    return std::nullopt;
  return left.rest.empty() ? std::optional(moment) : std::nullopt;
}

std::optional<Value> time_in(std::string_view text) {
  const auto moment = parse_moment(text);
  if (!moment || !moment->day_first || moment->day_first != moment->month_first)
    return std::nullopt;
  if (!moment->has_time) return Date{*moment->day_first};
  const auto units = moment->units(*moment->day_first, moment->fraction_digits);
  return units ? std::optional<Value>(Timestamp{*units, moment->fraction_digits}) : std::nullopt;
}

}  // namespace pmgpu::detail::tables
