#pragma once

// Which rows a processor keeps copies of. A slot's heat is a majority vote among the rows that want
// it: each use of its row adds one, and each use of another takes one away. So a row that is asked
// for once cannot push out one that is asked for often, and a row that has gone cold leaves.

#include <cstddef>
#include <cstdint>

#include "base/random.hpp"
#include "base/threads/atomics.hpp"

namespace pmgpu::detail {

/// A row lies in the slots of one set. Finding and admitting run in different passes, and in each
/// only one thread speaks for a row.
struct HotRows {
  static constexpr std::uint32_t kWays = 8;
  static constexpr std::uint32_t kNone = UINT32_MAX;

  std::uint64_t* tags = nullptr;  ///< the row plus 1, or 0
  std::uint32_t* heat = nullptr;
  std::byte* values = nullptr;
  std::uint32_t slots = 0;

  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t find(std::uint64_t row) const {
    if (slots == 0) return kNone;
    const Span set = set_of(row);
    for (std::uint32_t slot = set.first; slot < set.first + set.count; ++slot) {
      if (tags[slot] == row + 1) return slot;
    }
    return kNone;
  }

  PMGPU_HOST_DEVICE void warm(std::uint32_t slot, std::uint32_t uses) const {
    heat[slot] = capped(heat[slot] + uses);
  }

  /// The slot that the row has won, if any. It is the caller's until settle().
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t admit(std::uint64_t row, std::uint32_t uses,
                                                      std::uint64_t round) const {
    const Span set = set_of(row);
    for (std::uint32_t slot = set.first; slot < set.first + set.count; ++slot) {
      if (relaxed::peek(heat[slot]) == 0 && contest(slot, row, uses)) return slot;
    }
    const auto slot = set.first + static_cast<std::uint32_t>(random_at(round, row) % set.count);
    return contest(slot, row, uses) ? slot : kNone;
  }

  PMGPU_HOST_DEVICE void settle(std::uint32_t slot) const { heat[slot] &= ~kWon; }

 private:
  static constexpr std::uint32_t kHottest = 255;
  static constexpr std::uint32_t kWon = 1U << 31U;

  struct Span {
    std::uint32_t first;
    std::uint32_t count;
  };

  PMGPU_HOST_DEVICE static std::uint32_t capped(std::uint32_t votes) {
    return votes < kHottest ? votes : kHottest;
  }

  [[nodiscard]] PMGPU_HOST_DEVICE Span set_of(std::uint64_t row) const {
    const auto first = static_cast<std::uint32_t>(random_at(0, row) % slots) / kWays * kWays;
    return {first, slots - first < kWays ? slots - first : kWays};
  }

  [[nodiscard]] PMGPU_HOST_DEVICE bool contest(std::uint32_t slot, std::uint64_t row,
                                               std::uint32_t uses) const {
    for (std::uint32_t seen = relaxed::peek(heat[slot]); (seen & kWon) == 0;) {
      const bool wins = uses > seen;
      const std::uint32_t was =
          relaxed::replace(heat[slot], seen, wins ? kWon | capped(uses - seen) : seen - uses);
      if (was == seen) {
        if (wins) tags[slot] = row + 1;
        return wins;
      }
      seen = was;
    }
    return false;
  }
};

}  // namespace pmgpu::detail
