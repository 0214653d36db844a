#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "base/random.hpp"

namespace pmgpu::detail::tables {

/// One generated row. Money and fractions are in hundredths, and dates in days since 1970.
struct LineItem {
  std::int64_t order, part, supplier, line, quantity, price, discount, tax;
  std::int64_t shipped, committed, received;
  std::string_view return_flag, status, instruction, mode;

  /// Row `row` of `rows`, by the rules of the TPC-H specification.
  static LineItem draw(std::uint64_t seed, std::uint64_t rows, std::uint64_t row) {
    constexpr std::int64_t kFirstOrder = 8035;  // 1992-01-01
    constexpr std::int64_t kLastOrder = 10440;  // 1998-08-02
    constexpr std::int64_t kToday = 9298;       // 1995-06-17
    static constexpr std::array<std::string_view, 4> kInstructions{
        "DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN"};
    static constexpr std::array<std::string_view, 7> kModes{"REG AIR", "AIR",  "RAIL", "SHIP",
                                                            "TRUCK",   "MAIL", "FOB"};
    auto between = [seed, index = row * 16](std::int64_t least, std::int64_t most) mutable {
      const __uint128_t scaled = __uint128_t{random_at(seed, index++)} * (most - least + 1);
      return least + static_cast<std::int64_t>(scaled >> 64U);
    };
    const auto size = static_cast<std::int64_t>(std::max<std::uint64_t>(rows, 6'000'000));

    LineItem item{};
    item.order = between(1, size);
    item.part = between(1, size / 30);
    item.supplier = between(1, size / 600);
    item.line = between(1, 7);
    const std::int64_t pieces = between(1, 50);
    item.quantity = 100 * pieces;
    item.price = pieces * (90'000 + (item.part / 10 % 20'001) + (100 * (item.part % 1000)));
    item.discount = between(0, 10);
    item.tax = between(0, 8);
    const std::int64_t ordered = between(kFirstOrder, kLastOrder);
    item.shipped = ordered + between(1, 121);
    item.committed = ordered + between(30, 90);
    item.received = item.shipped + between(1, 30);
    const std::int64_t coin = between(0, 1);
    item.return_flag = std::string_view("RAN").substr(item.received <= kToday ? coin : 2, 1);
    item.status = std::string_view("FO").substr(item.shipped > kToday ? 1 : 0, 1);
    item.instruction = kInstructions[between(0, kInstructions.size() - 1)];
    item.mode = kModes[between(0, kModes.size() - 1)];
    return item;
  }
};

}  // namespace pmgpu::detail::tables
