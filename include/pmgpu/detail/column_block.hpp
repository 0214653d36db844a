#pragma once

// Decoding a block of a column, on either processor; docs/format.md has the layout. Not part of the
// API.

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <pmgpu/detail/host_device.hpp>
#include <pmgpu/dtype.hpp>

namespace pmgpu::detail::tables {

/// Any value: an int64, a uint64 less 2^63, the rank of a string, or the bits of a double.
using Word = std::uint64_t;
inline constexpr Word kSignBit = Word{1} << 63U;

/// Row r of a vector lies in lane r % 32, and the lanes' words alternate. So a warp, or a SIMD
/// register, decodes neighbouring rows with one shift.
inline constexpr unsigned kLanes = 32;
inline constexpr unsigned kVectorRows = 32 * kLanes;
inline constexpr unsigned kBlockVectors = 16;
inline constexpr unsigned kBlockRows = kBlockVectors * kVectorRows;

template <class To, class From>
PMGPU_HOST_DEVICE To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}
PMGPU_HOST_DEVICE inline double real_of(Word word) { return same_bits<double>(word); }
PMGPU_HOST_DEVICE inline Word word_of(double real) { return same_bits<Word>(real); }
PMGPU_HOST_DEVICE inline std::int64_t signed_of(Word word) {
  return static_cast<std::int64_t>(word);
}

PMGPU_HOST_DEVICE inline double real_of_half(std::uint16_t bits) {
  const Word exponent = (bits >> 10U) & 31U;
  const Word fraction = bits & 1023U;
  const double size =
      exponent == 0
          ? static_cast<double>(fraction) * 0x1p-24
          : real_of(((exponent == 31 ? 2047 : exponent + 1008) << 52U) | (fraction << 42U));
  return (bits >> 15U) != 0 ? -size : size;
}

/// What base + step * code stands for. The first two are stored.
enum class Coding : std::uint8_t {
  words,      ///< itself
  fractions,  ///< a double: itself divided by a power of ten
  ranks,      ///< a string of the segment's dictionary
  plain,      ///< there are no codes, but the elements of an array
};

/// A block where a processor can read it.
struct ColumnBlock {
  const std::byte* data = nullptr;
  Word base = 0;
  Word step = 0;
  double divisor = 1;
  const std::uint32_t* ranks = nullptr;
  std::uint32_t last_string = 0;
  std::uint8_t width = 0;
  bool has_nulls = false;
  Coding coding = Coding::words;
  Dtype dtype{};

  /// Each lane has a word for each bit of the width, and then perhaps one of null flags.
  [[nodiscard]] PMGPU_HOST_DEVICE unsigned lane_words() const {
    return width + (has_nulls ? 1 : 0);
  }
  [[nodiscard]] PMGPU_HOST_DEVICE const std::uint32_t* vector(unsigned index) const {
    return reinterpret_cast<const std::uint32_t*>(data) + (index * lane_words() * kLanes);
  }

  /// In these, `lane` is a lane's first word, and `place` counts that lane's rows.
  [[nodiscard]] PMGPU_HOST_DEVICE bool null_in(const std::uint32_t* lane, unsigned place) const {
    return has_nulls && ((lane[width * kLanes] >> place) & 1U) != 0;
  }
  [[nodiscard]] PMGPU_HOST_DEVICE Word code_in(const std::uint32_t* lane, unsigned place) const {
    if (width == 0) return 0;
    const std::uint32_t* const word = lane + (place * width / 32 * kLanes);
    const unsigned shift = place * width % 32;
    Word code = word[0] >> shift;
    if (shift + width > 32) code |= Word{word[kLanes]} << (32 - shift);
    if (shift + width > 64) code |= Word{word[2 * kLanes]} << (64 - shift);
    return code & (~Word{0} >> (64U - width));
  }

  [[nodiscard]] PMGPU_HOST_DEVICE Word fraction_of(Word stored) const {
    return word_of(static_cast<double>(signed_of(stored)) / divisor);
  }
  [[nodiscard]] PMGPU_HOST_DEVICE Word rank_of(Word stored) const {
    return ranks[stored <= last_string ? stored : 0];
  }
  [[nodiscard]] PMGPU_HOST_DEVICE Word decode(Word code) const {
    const Word stored = base + (step * code);
    if (coding == Coding::fractions) return fraction_of(stored);
    return coding == Coding::ranks ? rank_of(stored) : stored;
  }

  /// Calls `use` with a function from the row of a plain block to its value.
  PMGPU_CALLS_MACHINE
  template <class Use>
  PMGPU_HOST_DEVICE auto with_elements(const Use& use) const {
    switch (dtype) {
      case Dtype::boolean:
        return use(
            [at = as<std::uint8_t>()](unsigned row) { return Word{at[row] != 0 ? 1U : 0U}; });
      case Dtype::int8:
        return use(Integers<std::int8_t>{as<std::int8_t>()});
      case Dtype::uint8:
        return use(Integers<std::uint8_t>{as<std::uint8_t>()});
      case Dtype::int16:
        return use(Integers<std::int16_t>{as<std::int16_t>()});
      case Dtype::uint16:
        return use(Integers<std::uint16_t>{as<std::uint16_t>()});
      case Dtype::int32:
        return use(Integers<std::int32_t>{as<std::int32_t>()});
      case Dtype::uint32:
        return use(Integers<std::uint32_t>{as<std::uint32_t>()});
      case Dtype::uint64:
        return use([at = as<Word>()](unsigned row) { return at[row] ^ kSignBit; });
      case Dtype::float16:
        return use(
            [at = as<std::uint16_t>()](unsigned row) { return word_of(real_of_half(at[row])); });
      case Dtype::bfloat16:
        return use([at = as<std::uint16_t>()](unsigned row) {
          return word_of(same_bits<float>(std::uint32_t{at[row]} << 16U));
        });
      case Dtype::float32:
        return use([at = as<float>()](unsigned row) { return word_of(at[row]); });
      default:
        return use(Integers<Word>{as<Word>()});
    }
  }

  /// In these, `row` counts from the block's first.
  [[nodiscard]] PMGPU_HOST_DEVICE bool is_null(unsigned row) const {
    return has_nulls && null_in(lane_of(row), row % kVectorRows / kLanes);
  }
  [[nodiscard]] PMGPU_HOST_DEVICE Word at(unsigned row) const {
    if (coding == Coding::plain) return with_elements([row](auto element) { return element(row); });
    return decode(width == 0 ? 0 : code_in(lane_of(row), row % kVectorRows / kLanes));
  }

 private:
  template <class T>
  struct Integers {
    const T* at;
    PMGPU_HOST_DEVICE Word operator()(unsigned row) const { return static_cast<Word>(at[row]); }
  };
  template <class T>
  [[nodiscard]] PMGPU_HOST_DEVICE const T* as() const {
    return reinterpret_cast<const T*>(data);
  }
  [[nodiscard]] PMGPU_HOST_DEVICE const std::uint32_t* lane_of(unsigned row) const {
    return vector(row / kVectorRows) + (row % kLanes);
  }
};

}  // namespace pmgpu::detail::tables
