#pragma once

// The table of groups that all workers of a scan share, on either processor. Nobody waits for
// anybody in it.

#include <cmath>
#include <cstdint>

#include "base/random.hpp"
#include "base/threads/atomics.hpp"
#include "table/compile/program.hpp"

namespace pmgpu::detail::tables {

struct ScanStatus {
  Word rows_taken = 0;
  Word wants_room = 0;  ///< a worker stopped early, and goes on once the table has grown
  Word fault = 0;       ///< the number of an overflow, plus 1
  Word malformed = 0;   ///< a value lay outside the bounds that were stored for it
  Word bytes_read = 0;
};

/// A row is a group's key and then its accumulators, which start at zero. A dense table has no keys
/// and no index: the key is the row's number. A row whose count is 0 is no group.
struct GroupTable {
  Word* rows = nullptr;
  std::uint32_t* index = nullptr;  ///< a row's number plus 1, or 0; it is never half full
  ScanStatus* status = nullptr;
  Word capacity = 0;
  Word index_mask = 0;
  /// No worker starts a vector once more rows are taken, so that those under way all find room.
  Word most_taken = ~Word{0};
  std::uint32_t key_words = 0;
  std::uint32_t row_words = 0;

  [[nodiscard]] PMGPU_HOST_DEVICE Word* row(Word number) const {
    return rows + (number * row_words);
  }
  [[nodiscard]] PMGPU_HOST_DEVICE Word* accumulators(Word number) const {
    return row(number) + key_words;
  }

  [[nodiscard]] PMGPU_HOST_DEVICE bool has_room() const {
    if (index == nullptr || ordered::load(status->rows_taken) <= most_taken) return true;
    relaxed::raise(status->wants_room, 1);
    return false;
  }

  /// `key(i)` gives word i.
  template <class Key>
  [[nodiscard]] PMGPU_HOST_DEVICE Word hash(const Key& key) const {
    Word mixed = 0;
    for (unsigned i = 0; i < key_words; ++i) mixed = random_at(key(i), mixed);
    return mixed;
  }

  /// A new group's row is filled before the index names it. A worker that loses the race for that
  /// keeps the row as its `spare`, a number plus 1.
  template <class Key>
  PMGPU_HOST_DEVICE Word find_or_add(const Key& key, Word hashed, Word& spare) const {
    for (Word at = hashed;; ++at) {
      std::uint32_t& entry = index[at & index_mask];
      std::uint32_t found = ordered::load(entry);
      if (found == 0) {
        if (spare == 0) spare = relaxed::add(status->rows_taken, 1) + 1;
        for (unsigned i = 0; i < key_words; ++i) row(spare - 1)[i] = key(i);
        found = ordered::replace(entry, std::uint32_t{0}, static_cast<std::uint32_t>(spare));
        if (found == 0) {
          const Word number = spare - 1;
          spare = 0;
          return number;
        }
      }
      unsigned same = 0;
      while (same < key_words && row(found - 1)[same] == key(same)) ++same;
      if (same == key_words) return found - 1;
    }
  }

  [[nodiscard]] PMGPU_HOST_DEVICE Word dense_row(Word key) const {
    if (key < capacity) return key;
    relaxed::raise(status->malformed, 1);
    return 0;
  }

  /// Fills this zeroed table, when called for each place in the index of a smaller one. Rows keep
  /// their numbers, and spare ones hold nothing yet.
  PMGPU_HOST_DEVICE void take_over(const GroupTable& smaller, Word place) const {
    const std::uint32_t found = smaller.index[place];
    if (found == 0) return;
    const Word* const old = smaller.row(found - 1);
    for (unsigned i = 0; i < row_words; ++i) row(found - 1)[i] = old[i];
    Word at = hash([old](unsigned i) { return old[i]; });
    while (relaxed::replace(index[at & index_mask], std::uint32_t{0}, found) != 0) ++at;
  }
};

/// How values join an accumulator. `alone` is for one that a single worker has, whose second word
/// lies `stride` after its first; `shared` is for a row of the table.
namespace folds {

struct Sum {
  static constexpr unsigned kWords = 1;
  PMGPU_HOST_DEVICE static void alone(Word* cell, unsigned, Word value) { *cell += value; }
  PMGPU_HOST_DEVICE static void shared(Word* cell, Word value) { relaxed::add(*cell, value); }
};

struct Greatest {
  static constexpr unsigned kWords = 1;
  PMGPU_HOST_DEVICE static void alone(Word* cell, unsigned, Word value) {
    *cell = value > *cell ? value : *cell;
  }
  PMGPU_HOST_DEVICE static void shared(Word* cell, Word value) { relaxed::raise(*cell, value); }
};

struct WideSum {
  static constexpr unsigned kWords = 2;
  PMGPU_HOST_DEVICE static Word high_of(Word value) {
    return static_cast<Word>(signed_of(value) >> 63U);
  }
  PMGPU_HOST_DEVICE static void alone(Word* cell, unsigned stride, Word value) {
    const Word low = cell[0] + value;
    cell[0] = low;
    cell[stride] += high_of(value) + (low < value ? 1 : 0);
  }
  PMGPU_HOST_DEVICE static void merge(Word* cell, Word low, Word high) {
    high += relaxed::add(cell[0], low) + low < low ? 1 : 0;
    if (high != 0) relaxed::add(cell[1], high);
  }
  PMGPU_HOST_DEVICE static void shared(Word* cell, Word value) {
    merge(cell, value, high_of(value));
  }
};

struct RealSum {
  static constexpr unsigned kWords = 2;
  /// Exactly what a + b loses to rounding (Knuth's two-sum).
  PMGPU_HOST_DEVICE static double lost_in(double a, double b) {
    const double sum = a + b;
    const double of_b = sum - a;
    return (a - (sum - of_b)) + (b - of_b);
  }
  /// What is lost of an infinite sum is no number.
  PMGPU_HOST_DEVICE static double total(double sum, double lost) {
    return std::isfinite(lost) ? sum + lost : sum;
  }
  PMGPU_HOST_DEVICE static void alone(Word* cell, unsigned stride, Word value) {
    const double before = real_of(cell[0]);
    cell[0] = word_of(before + real_of(value));
    cell[stride] = word_of(real_of(cell[stride]) + lost_in(before, real_of(value)));
  }
  PMGPU_HOST_DEVICE static void merge(Word* cell, Word sum, Word rest) {
    const double lost =
        lost_in(relaxed::add_real(cell[0], real_of(sum)), real_of(sum)) + real_of(rest);
    if (lost != 0) relaxed::add_real(cell[1], lost);
  }
  PMGPU_HOST_DEVICE static void shared(Word* cell, Word value) { merge(cell, value, 0); }
};

}  // namespace folds

}  // namespace pmgpu::detail::tables
