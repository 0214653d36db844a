#pragma once

#include <cstdint>

#include "base/bits.hpp"
#include "base/threads/atomics.hpp"

namespace pmgpu::detail {

inline constexpr unsigned kWordBits = 32;

/// The bits of word `word` whose numbers are below `end`.
PMGPU_HOST_DEVICE inline std::uint32_t bits_below(std::uint64_t end, std::uint64_t word) {
  if (end <= word * kWordBits) return 0;
  const std::uint64_t count = end - (word * kWordBits);
  return count >= kWordBits ? ~0U : (1U << count) - 1;
}

/// A view of bits in a processor's memory. Its threads may set and test them at the same time;
/// test() may then miss a bit that another has just set.
struct Bitmap {
  std::uint32_t* words = nullptr;

  [[nodiscard]] PMGPU_HOST_DEVICE bool test(std::uint32_t bit) const {
    return ((relaxed::peek(words[bit / kWordBits]) >> (bit % kWordBits)) & 1U) != 0;
  }

  /// Returns the word as it was.
  PMGPU_HOST_DEVICE std::uint32_t merge(std::uint64_t word, std::uint32_t bits) const {
    return relaxed::merge(words[word], bits);
  }

  PMGPU_HOST_DEVICE void set(std::uint32_t bit) const {
    merge(bit / kWordBits, 1U << (bit % kWordBits));
  }

  /// Sets them, and returns those that this call was the first to set.
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t claim_all(std::uint64_t word,
                                                          std::uint32_t bits) const {
    return (bits & ~relaxed::peek(words[word])) == 0 ? 0 : bits & ~merge(word, bits);
  }
  [[nodiscard]] PMGPU_HOST_DEVICE bool claim(std::uint32_t bit) const {
    return claim_all(bit / kWordBits, 1U << (bit % kWordBits)) != 0;
  }

  /// And the other bits of its word, which is cheaper where all are to be cleared.
  PMGPU_HOST_DEVICE void clear_around(std::uint32_t bit) const {
    relaxed::store(words[bit / kWordBits], 0);
  }

  /// The first set bit in [from, end), or else a number that is at least `end`.
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t next(std::uint32_t from, std::uint32_t end) const {
    for (; from < end; from += kWordBits - (from % kWordBits)) {
      const std::uint32_t rest = words[from / kWordBits] >> (from % kWordBits);
      if (rest != 0) return from + lowest_bit(rest);
    }
    return end;
  }
};

}  // namespace pmgpu::detail
