#pragma once

// Picks out of a finished table of groups those that a limit may show, on either processor.

#include <cstdint>

#include "table/compile/plan.hpp"
#include "table/scan/groups.hpp"

namespace pmgpu::detail::tables {

/// A finished group. A dense table stores no key, so its two parts may lie apart.
struct GroupWords {
  const Word* key = nullptr;
  const Word* cells = nullptr;
};

/// The units of an exact sum of `count` values.
PMGPU_HOST_DEVICE inline Wide exact_sum(Op op, const Word* sum, ColumnType type, Word count) {
  __uint128_t units = op == Op::sum ? static_cast<__uint128_t>(Wide{signed_of(sum[0])})
                                    : (__uint128_t{sum[1]} << 64U) | sum[0];
  if (type == ColumnType::uint64) units += __uint128_t{count} << 63U;
  return static_cast<Wide>(units);
}

/// A sort key that is one of the group's keys or aggregates.
struct SortTerm {
  using Kind = Outcome::Kind;

  Kind kind{};
  ColumnType type{};
  bool descending = false;
  bool nulls_first = false;
  KeyField null_flag, key;
  Op op{};  ///< this and the rest are of an aggregate
  Word cell = 0;
  Word count_cell = 0;

  [[nodiscard]] PMGPU_HOST_DEVICE bool is_null(GroupWords group) const {
    if (kind == Kind::key) return null_flag.in(group.key) != 0;
    return kind != Kind::count && group.cells[count_cell] == 0;
  }

  /// Ranks that are further apart than this are in the order of the values. An exact sum is rounded
  /// here before it is scaled, and in the result after.
  [[nodiscard]] PMGPU_HOST_DEVICE Wide slack() const {
    return kind == Kind::avg && op != Op::sum_real ? 64 : 0;
  }

  /// Of a value that is not null.
  [[nodiscard]] PMGPU_HOST_DEVICE Wide rank(GroupWords group) const {
    if (kind == Kind::key) return signed_of(key.in(group.key));
    const Word* const own = group.cells + cell;
    const Word count = group.cells[count_cell];
    if (kind == Kind::count) return count;
    if (op == Op::greatest) return kind == Kind::min ? ~*own : *own;
    if (kind == Kind::sum && op != Op::sum_real) return exact_sum(op, own, type, count);
    const double sum = op == Op::sum_real ? folds::RealSum::total(real_of(own[0]), real_of(own[1]))
                                          : static_cast<double>(exact_sum(op, own, type, count));
    return order_key(word_of(kind == Kind::sum ? sum : sum / static_cast<double>(count)));
  }
};

struct FilterCounts {
  Word seen = 0;  ///< short, if more passed than there is room for
  Word passed = 0;
};

struct GroupFilter {
  GroupTable table;
  Word rows = 0;    ///< that are in use
  Word stride = 1;  ///< one random row of each so many is looked at
  std::uint32_t key_words = 0;
  std::uint32_t term_count = 0;
  const SortTerm* terms = nullptr;
  /// Groups that surely come after it do not pass. With none, all do.
  const Word* cutoff = nullptr;

  Word* output = nullptr;  ///< a group's key and then its accumulators, as for `cutoff`
  Word room = 0;
  FilterCounts* counts = nullptr;

  [[nodiscard]] PMGPU_HOST_DEVICE Word places() const { return (rows + stride - 1) / stride; }
  [[nodiscard]] PMGPU_HOST_DEVICE Word group_words() const {
    return key_words + table.row_words - table.key_words;
  }

  /// Workers share out the places().
  PMGPU_HOST_DEVICE void run(Word first, Word end, Word step) const {
    const Word cell_words = table.row_words - table.key_words;
    Word seen = 0;
    for (Word place = first; place < end; place += step) {
      const Word row = stride == 1 ? place : (place * stride) + (random_at(0, place) % stride);
      if (row >= rows || *table.accumulators(row) == 0) continue;
      ++seen;
      const GroupWords group{table.key_words == 0 ? &row : table.row(row), table.accumulators(row)};
      if (cutoff != nullptr && comes_after(group, {cutoff, cutoff + key_words})) continue;
      const Word number = relaxed::add(counts->passed, 1);
      if (number >= room) return;
      Word* const target = output + (number * group_words());
      for (Word i = 0; i < key_words; ++i) target[i] = group.key[i];
      for (Word i = 0; i < cell_words; ++i) target[key_words + i] = group.cells[i];
    }
    if (seen != 0) relaxed::add(counts->seen, seen);
  }

  /// False where that is in doubt.
  [[nodiscard]] PMGPU_HOST_DEVICE bool comes_after(GroupWords a, GroupWords b) const {
    for (const SortTerm* term = terms; term < terms + term_count; ++term) {
      const bool is_null = term->is_null(a);
      if (is_null != term->is_null(b)) return is_null != term->nulls_first;
      if (is_null) continue;
      const Wide later = term->rank(term->descending ? b : a);
      const Wide earlier = term->rank(term->descending ? a : b);
      if (later != earlier || term->slack() != 0) return later > earlier + term->slack();
    }
    for (unsigned i = 0; i < key_words; ++i) {
      if (a.key[i] != b.key[i]) return signed_of(a.key[i]) > signed_of(b.key[i]);
    }
    return false;
  }
};

}  // namespace pmgpu::detail::tables
