#pragma once

// What a query is compiled to. Both processors run it, through interpreter.hpp.

#include <cstdint>

#include "table/values/numbers.hpp"

namespace pmgpu::detail::tables {

/// Every value is a Word. A null is a second value, 0 or 1, so no operation knows of nulls.
enum class Op : std::uint8_t {
  constant,  ///< x
  load,      ///< of column x
  load_real,
  load_null,

  add,  ///< these three wrap
  subtract,
  multiply,
  add_checked,  ///< these report fault x instead
  subtract_checked,
  multiply_checked,
  remainder,
  add_real,
  subtract_real,
  multiply_real,
  divide_real,
  to_real,  ///< divided by the double x
  unsigned_to_real,
  round_to_float32,
  order_key,

  within,  ///< x to y
  member,  ///< of the y sorted constants from x on
  less,
  equal,
  both,  ///< of two truths
  either,
  flip,    ///< the bits x
  unless,  ///< a, or 0 where b is true

  keep,    ///< drops the rows where a is false
  locate,  ///< finds each row's group by the key slots, which last to the end
  count,   ///< the rest add to word x of the group
  sum,
  sum_wide,  ///< two words
  sum_real,  ///< two words: the sum, and what rounding took from it
  greatest,  ///< without sign
};

constexpr bool is_checked(Op op) { return op >= Op::add_checked && op <= Op::multiply_checked; }

inline constexpr unsigned kMostSlots = 64;
/// A key takes two fields at most, its null flag and its value, and each may need a word.
inline constexpr unsigned kMostKeys = 12;
inline constexpr unsigned kMostKeyWords = 2 * kMostKeys;

struct Instruction {
  Op op{};
  std::uint8_t target = 0;  ///< these three are slots
  std::uint8_t a = 0;
  std::uint8_t b = 0;
  Word x = 0;
  Word y = 0;
};

/// No slot lives from one stage to the next. Each but the last ends in Op::keep.
struct Stage {
  std::uint32_t first = 0;  ///< instructions
  std::uint32_t end = 0;
  std::uint32_t first_column = 0;  ///< those that no earlier stage reads
  std::uint32_t end_column = 0;
};

struct Program {
  const Instruction* code = nullptr;
  const Stage* stages = nullptr;
  const std::int64_t* constants = nullptr;
  const std::uint8_t* key_slots = nullptr;
  /// The words of a lane, in each column's widest block: of the columns before each, and of all.
  const std::uint32_t* lane_words_before = nullptr;
  std::uint32_t lane_words = 0;
  std::uint32_t stage_count = 0;
  std::uint32_t columns = 0;
  std::uint32_t slots = 0;
  std::uint32_t key_words = 0;
};

}  // namespace pmgpu::detail::tables
