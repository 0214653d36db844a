#include "table/storage/block_encoder.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace pmgpu::detail::tables {
namespace {

/// The integer that gives exactly these bits when it is divided by `divisor`.
std::optional<std::int64_t> numerator_of(Word real, double divisor) {
  const double scaled = real_of(real) * divisor;
  if (!(std::abs(scaled) < 0x1p52)) return std::nullopt;
  const auto whole = static_cast<std::int64_t>(scaled + (scaled < 0 ? -0.5 : 0.5));
  return word_of(static_cast<double>(whole) / divisor) == real ? std::optional(whole)
                                                               : std::nullopt;
}

/// Most stored floats were decimals once, and as such they take few bits.
void try_fractions(std::span<Word> values, BlockEntry& block) {
  unsigned decimals = 0;
  double divisor = 1;
  for (const Word real : values) {
    while (!numerator_of(real, divisor)) {
      if (++decimals > kMostDecimalScale) return;
      divisor *= 10;
    }
  }
  const auto is_fraction = [&](Word real) { return numerator_of(real, divisor).has_value(); };
  if (!std::all_of(values.begin(), values.end(), is_fraction)) return;
  for (Word& value : values) value = static_cast<Word>(numerator_of(value, divisor).value_or(0));
  block.coding = Coding::fractions;
  block.decimals = static_cast<std::uint8_t>(decimals);
}

template <class Key>
Bounds bounds_by(std::span<const Word> values, const Key& key) {
  Bounds bounds{kMost, kLeast};
  for (const Word value : values) {
    bounds.least = std::min(bounds.least, key(value));
    bounds.most = std::max(bounds.most, key(value));
  }
  return bounds;
}

/// Division that leaves no remainder is a shift and a product modulo 2^64.
void divide_evenly(std::span<Word> values, Word divisor) {
  const int shift = std::countr_zero(divisor);
  const Word odd = divisor >> shift;
  Word inverse = odd;
  for (int round = 0; round < 5; ++round) inverse *= 2 - (odd * inverse);
  for (Word& value : values) value = (value >> shift) * inverse;
}

}  // namespace

BlockEntry encode_block(std::span<Word> values, std::span<const std::uint8_t> nulls, bool is_real) {
  BlockEntry block;
  block.nulls =
      static_cast<std::uint32_t>(nulls.size() - std::count(nulls.begin(), nulls.end(), 0));
  if (block.nulls == values.size()) return block;
  if (block.nulls > 0) {
    const Word filler = values[std::find(nulls.begin(), nulls.end(), 0) - nulls.begin()];
    for (std::size_t row = 0; row < values.size(); ++row)
      values[row] = nulls[row] != 0 ? filler : values[row];
  }

  Bounds order;
  if (is_real) {
    order = bounds_by(values, [](Word value) { return order_key(value); });
    try_fractions(values, block);
  }
  const Bounds stored = bounds_by(values, [](Word value) { return signed_of(value); });
  block.least = (is_real ? order : stored).least;
  block.most = (is_real ? order : stored).most;
  block.base = static_cast<Word>(stored.least);
  for (Word& value : values) value -= block.base;

  for (const Word value : values) {
    if (block.step == 0 || value % block.step != 0) block.step = std::gcd(block.step, value);
    if (block.step == 1) break;
  }
  if (block.step == 0) return block;
  if (block.step > 1) divide_evenly(values, block.step);
  block.width = static_cast<std::uint8_t>(
      std::bit_width((static_cast<Word>(stored.most) - block.base) / block.step));
  return block;
}

void pack_block(const BlockEntry& block, std::span<const Word> codes,
                std::span<const std::uint8_t> nulls, std::span<std::uint32_t> out) {
  const unsigned width = block.width;
  const unsigned lane_words = block.at(nullptr).lane_words();
  for (std::size_t first = 0; first < codes.size(); first += kLanes) {
    const auto lanes = static_cast<unsigned>(std::min<std::size_t>(kLanes, codes.size() - first));
    const unsigned place = first % kVectorRows / kLanes;
    std::uint32_t* const vector = out.data() + (first / kVectorRows * lane_words * kLanes);
    const Word* const from = &codes[first];
    for (unsigned done = 0; done < width;) {
      const unsigned bit = (place * width) + done;
      std::uint32_t* const words = vector + (bit / 32 * kLanes);
      for (unsigned lane = 0; lane < lanes; ++lane) {
        words[lane] |= static_cast<std::uint32_t>(from[lane] >> done) << (bit % 32);
      }
      done += 32 - (bit % 32);
    }
    for (unsigned lane = 0; block.nulls > 0 && lane < lanes; ++lane) {
      vector[(width * kLanes) + lane] |= (nulls[first + lane] != 0 ? 1U : 0U) << place;
    }
  }
}

}  // namespace pmgpu::detail::tables
