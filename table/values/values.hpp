#pragma once

// What the query language does to single values: its constants, and the results of its aggregates.

#include <optional>
#include <string>

#include <pmgpu/value.hpp>

#include "table/values/numbers.hpp"

namespace pmgpu::detail::tables {

struct Type {
  ColumnType kind = ColumnType::int64;
  unsigned scale = 0;

  [[nodiscard]] bool is_real() const { return kind == ColumnType::float64 || is_float32(); }
  /// Its Word is that of the double that equals it.
  [[nodiscard]] bool is_float32() const { return kind == ColumnType::float32; }
  [[nodiscard]] bool is_string() const { return kind == ColumnType::string; }
  [[nodiscard]] bool is_time() const {
    return kind == ColumnType::date || kind == ColumnType::timestamp;
  }
  [[nodiscard]] bool is_number() const { return !is_string() && !is_time(); }
  /// Such as "decimal(2)".
  [[nodiscard]] std::string name() const;
  bool operator==(const Type&) const = default;
};

inline Type type_of(const Column& column) { return {column.type, column.scale}; }
/// A null counts as an integer.
Type type_of(const Value& value);
inline bool is_null(const Value& value) { return std::holds_alternative<Null>(value); }

/// For all types but string.
Value value_of(Word word, Type type);
/// Some value of the type, to learn what an operation makes of it.
Value sample_of(Type type);
/// An int64 where that holds it.
Value exact_value(Wide units, unsigned scale);
/// Of all but a null, a double and a string. A date counts in days, unless `in_seconds`.
Decimal exact_of(const Value& value, bool in_seconds = false);

/// As format_value, but a float32 gets only the digits that it needs.
std::string format_cell(const Value& value, bool is_float32);

/// `operation` is one of + - * / %. Throws Errc::wrong_type or Errc::overflow.
Value calculate(char operation, const Value& left, const Value& right);

/// Throws Errc::wrong_type unless values of these types have an order between them.
void require_comparable(Type left, Type right);
/// Negative, zero or positive. Neither is null.
int compare(const Value& left, const Value& right);

}  // namespace pmgpu::detail::tables
