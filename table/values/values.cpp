#include "table/values/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "table/values/calendar.hpp"

namespace pmgpu {
namespace detail::tables {
namespace {

constexpr unsigned kMostResultScale = 36;

[[noreturn]] void fail_past_128_bits() {
  fail(Errc::overflow,
       "the exact result passes 128 bits or {} decimals; multiply by 1e0 for a float",
       kMostResultScale);
}

Wide rescaled(Decimal number, unsigned scale) {
  Wide units = 0;
  if (__builtin_mul_overflow(number.units, power_of_ten(scale - number.scale), &units)) {
    fail_past_128_bits();
  }
  return units;
}

Decimal calculate_exactly(char operation, Decimal left, Decimal right) {
  Decimal result{0, std::max(left.scale, right.scale)};
  bool wrapped = false;
  if (operation == '*') {
    result.scale = left.scale + right.scale;
    wrapped = __builtin_mul_overflow(left.units, right.units, &result.units);
  } else {
    const Wide a = rescaled(left, result.scale);
    const Wide b = rescaled(right, result.scale);
    if (operation == '+') wrapped = __builtin_add_overflow(a, b, &result.units);
    if (operation == '-') wrapped = __builtin_sub_overflow(a, b, &result.units);
    if (operation == '%' && b != -1) result.units = a % b;
  }
  if (wrapped || result.scale > kMostResultScale) fail_past_128_bits();
  return result;
}

Value calculate_reals(char operation, double left, double right) {
  if (operation == '+') return left + right;
  if (operation == '-') return left - right;
  if (operation == '*') return left * right;
  return right == 0 ? Value() : Value(left / right);
}

bool moves_a_time(char operation, Type time, Type by) {
  return (operation == '+' || operation == '-') && time.is_time() && by.is_number() &&
         !by.is_real() && by.scale <= (time.kind == ColumnType::date ? 0 : kMostTimestampScale);
}

template <class T>
int order_of(const T& left, const T& right) {
  return static_cast<int>(right < left) - static_cast<int>(left < right);
}

std::string format_decimal(Decimal number) {
  std::string text = fmt::format("{}", number.units);
  if (number.scale == 0) return text;
  const std::size_t sign = number.units < 0 ? 1 : 0;
  if (text.size() - sign <= number.scale)
    text.insert(sign, number.scale + 1 + sign - text.size(), '0');
  return text.insert(text.size() - number.scale, 1, '.');
}

template <class Real>
std::string format_real(Real real) {
  if (std::isnan(real)) return "NaN";
  if (std::isinf(real)) return real < 0 ? "-Infinity" : "Infinity";
  const std::string text = fmt::format("{}", real);
  return text.find_first_of(".e") == text.npos ? text + ".0" : text;
}

}  // namespace

std::string Type::name() const {
  const bool has_scale = kind == ColumnType::decimal || scale > 0;
  return has_scale ? fmt::format("{}({})", to_string(kind), scale) : std::string(to_string(kind));
}

Type type_of(const Value& value) {
  if (const auto* number = std::get_if<Decimal>(&value))
    return {ColumnType::decimal, number->scale};
  if (const auto* time = std::get_if<Timestamp>(&value))
    return {ColumnType::timestamp, time->scale};
  if (std::holds_alternative<bool>(value)) return {ColumnType::boolean};
  if (std::holds_alternative<double>(value)) return {ColumnType::float64};
  if (std::holds_alternative<Date>(value)) return {ColumnType::date};
  return {std::holds_alternative<std::string>(value) ? ColumnType::string : ColumnType::int64};
}

Value value_of(Word word, Type type) {
  switch (type.kind) {
    case ColumnType::boolean:
      return word != 0;
    case ColumnType::uint64:
      return exact_value(word ^ kSignBit, 0);
    case ColumnType::float32:
    case ColumnType::float64:
      return real_of(word);
    case ColumnType::date:
      return Date{signed_of(word)};
    case ColumnType::timestamp:
      return Timestamp{signed_of(word), type.scale};
    default:
      return exact_value(signed_of(word), type.scale);
  }
}

Value sample_of(Type type) {
  if (type.is_string()) return std::string();
  if (type.kind == ColumnType::uint64) return std::int64_t{1};
  return type.is_real() ? Value(1.0) : value_of(1, type);
}

Value exact_value(Wide units, unsigned scale) {
  if (scale == 0 && fits_int64(units)) return static_cast<std::int64_t>(units);
  return Decimal{units, scale};
}

Decimal exact_of(const Value& value, bool in_seconds) {
  if (const auto* number = std::get_if<Decimal>(&value)) return *number;
  if (const auto* time = std::get_if<Timestamp>(&value)) return {time->units, time->scale};
  if (const auto* date = std::get_if<Date>(&value))
    return {Wide{date->days} * (in_seconds ? kDaySeconds : 1)};
  if (const auto* truth = std::get_if<bool>(&value)) return {*truth ? 1 : 0};
  return {std::get<std::int64_t>(value)};
}

std::string format_cell(const Value& value, bool is_float32) {
  const auto* const real = is_float32 ? std::get_if<double>(&value) : nullptr;
  return real != nullptr ? format_real(static_cast<float>(*real)) : format_value(value);
}

Value calculate(char operation, const Value& left, const Value& right) {
  if (is_null(left) || is_null(right)) return {};
  const Type a = type_of(left);
  const Type b = type_of(right);
  const bool has_real = a.is_real() || b.is_real();
  if (a.is_number() && b.is_number() && operation != '%' && (has_real || operation == '/')) {
    return calculate_reals(operation, to_double(left), to_double(right));
  }
  const bool is_span = operation == '-' && a.is_time() && b.is_time();
  const bool moves = moves_a_time(operation, a, b) || (operation == '+' && moves_a_time('+', b, a));
  if (!is_span && !moves && (!a.is_number() || !b.is_number() || has_real)) {
    fail(Errc::wrong_type, "there is no {} {} {}", a.name(), operation, b.name());
  }
  const bool in_seconds = a.kind == ColumnType::timestamp || b.kind == ColumnType::timestamp;
  if (operation == '%' && exact_of(right).units == 0) return {};
  const Decimal result =
      calculate_exactly(operation, exact_of(left, in_seconds), exact_of(right, in_seconds));
  if (!moves) return exact_value(result.units, result.scale);
  if (!fits_int64(result.units)) fail(Errc::overflow, "the time passes 64 bits");
  return value_of(static_cast<Word>(result.units),
                  {in_seconds ? ColumnType::timestamp : ColumnType::date, result.scale});
}

void require_comparable(Type left, Type right) {
  if (left.is_string() == right.is_string() && left.is_time() == right.is_time()) return;
  const bool needs_quotes = left.is_number() || right.is_number();
  fail(Errc::wrong_type, "{} cannot be compared with {}{}", left.name(), right.name(),
       needs_quotes ? "; text and dates stand in single quotes, and numbers in none" : "");
}

int compare(const Value& left, const Value& right) {
  if (const auto* text = std::get_if<std::string>(&left))
    return text->compare(std::get<std::string>(right));
  if (std::holds_alternative<double>(left) || std::holds_alternative<double>(right)) {
    return order_of(order_key(word_of(to_double(left))), order_key(word_of(to_double(right))));
  }
  const Decimal a = exact_of(left, true);
  const Decimal b = exact_of(right, true);
  const unsigned scale = std::max(a.scale, b.scale);
  return order_of(rescaled(a, scale), rescaled(b, scale));
}

}  // namespace detail::tables

using namespace detail;
using namespace detail::tables;

std::string_view to_string(ColumnType type) noexcept {
  constexpr std::array<std::string_view, 10> kNames{"unknown", "boolean", "int64", "uint64",
                                                    "float64", "decimal", "date",  "timestamp",
                                                    "string",  "float32"};
  const auto index = static_cast<std::size_t>(type);
  return kNames[index < kNames.size() ? index : 0];
}

std::string format_value(const Value& value) {
  if (is_null(value)) return {};
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return std::to_string(*integer);
  if (const auto* truth = std::get_if<bool>(&value)) return *truth ? "true" : "false";
  if (const auto* real = std::get_if<double>(&value)) return format_real(*real);
  if (const auto* date = std::get_if<Date>(&value)) return format_date(date->days);
  if (const auto* time = std::get_if<Timestamp>(&value)) return format_timestamp(*time);
  return format_decimal(std::get<Decimal>(value));
}

double to_double(const Value& value) {
  if (const auto* real = std::get_if<double>(&value)) return *real;
  if (is_null(value) || !type_of(value).is_number()) {
    fail(Errc::wrong_type, "a {} is no number", is_null(value) ? "null" : type_of(value).name());
  }
  const Decimal number = exact_of(value);
  // Both operands are then exact, so the quotient is rounded once.
  if (std::abs(static_cast<double>(number.units)) < 0x1p53 && number.scale <= 22) {
    return static_cast<double>(number.units) / static_cast<double>(power_of_ten(number.scale));
  }
  const std::string text = format_decimal(number);
  double real = 0;
  std::from_chars(text.data(), text.data() + text.size(), real);
  return real;
}

}  // namespace pmgpu
