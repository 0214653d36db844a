#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

namespace pmgpu {

/// The values are stored, so they never change.
enum class ColumnType : std::uint8_t {
  boolean = 1,
  int64 = 2,
  uint64 = 3,
  float64 = 4,
  decimal = 5,    ///< a 64-bit count of 10^-scale; the scale is 18 at most
  date = 6,       ///< days since 1970-01-01
  timestamp = 7,  ///< a 64-bit count of 10^-scale seconds since then; the scale is 9 at most
  string = 8,     ///< UTF-8, ordered by its bytes
  float32 = 9,    ///< as a Value, the double that equals it
};

/// The enumerator's own name.
std::string_view to_string(ColumnType type) noexcept;

struct Column {
  std::string name;
  ColumnType type{};
  unsigned scale = 0;
  /// Of a decimal: nobody named the type, which only suited the numbers of a CSV file. Such a
  /// column reaches pandas as float64. Equality ignores it.
  bool is_inferred = false;

  bool operator==(const Column& other) const {
    return name == other.name && type == other.type && scale == other.scale;
  }
};

/// Exactly units / 10^scale.
struct Decimal {
  __extension__ __int128 units = 0;
  unsigned scale = 0;
  bool operator==(const Decimal&) const = default;
};

struct Date {
  std::int64_t days = 0;
  bool operator==(const Date&) const = default;
};

/// It has no time zone.
struct Timestamp {
  std::int64_t units = 0;
  unsigned scale = 0;
  bool operator==(const Timestamp&) const = default;
};

using Null = std::monostate;

/// A cell of a table or of a result. An integer that passes int64 is a Decimal of scale 0.
using Value = std::variant<Null, bool, std::int64_t, Decimal, double, Date, Timestamp, std::string>;

/// Every digit of it: "12.50", "2024-01-31 08:00:00", "true". A null is empty.
std::string format_value(const Value& value);

/// The nearest double to a number or boolean; otherwise it throws Errc::wrong_type.
double to_double(const Value& value);

}  // namespace pmgpu
