#include "graph/build/list_encoder.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace pmgpu::detail {
namespace {

unsigned width_of(std::uint32_t bits) { return 32 - std::countl_zero(bits | 1U); }

/// The next gaps of a list, of which a pack takes the first few.
struct NextGaps {
  NextGaps(std::span<const Arc> arcs, Vertex smallest)
      : count(static_cast<unsigned>(std::min<std::size_t>(kGapsPerPack, arcs.size()))) {
    std::uint32_t later_bits = 0;
    for (unsigned i = 0; i < count; ++i) {
      gaps[i] = target_of(arcs[i]) - smallest;
      smallest = target_of(arcs[i]) + 1;
      later_bits |= i == 0 ? 0 : gaps[i];
      bits_after_first[i] = later_bits;
    }
  }

  [[nodiscard]] unsigned width(unsigned first) const {
    return width_of(gaps[0] | bits_after_first[first - 1]);
  }
  [[nodiscard]] unsigned bytes(unsigned first) const { return pack_bytes(first, width(first)); }
  [[nodiscard]] bool first_is_better_alone() const {
    return count > 1 &&
           bytes(1) + pack_bytes(count - 1, width_of(bits_after_first[count - 1])) < bytes(count);
  }

  unsigned count;
  std::array<std::uint32_t, kGapsPerPack> gaps{};
  std::array<std::uint32_t, kGapsPerPack> bits_after_first{};
};

}  // namespace

void ListEncoder::reset(std::size_t arcs) {
  // An arc takes at most 5 bytes and its weight, and padding at most a quarter of a tile.
  const std::size_t most = ((7 + (2 * weight_bytes_)) * arcs) + (std::size_t{2} * kTileBytes);
  buffer_.resize(std::max(buffer_.size(), most));
  size_ = 0;
}

void ListEncoder::pad_tile() {
  const unsigned rest = room() % kTileBytes;
  std::memset(&buffer_[size_], kPadding, rest);
  size_ += rest;
}

void ListEncoder::put_pack(std::span<const std::uint32_t> gaps, unsigned width) {
  std::uint8_t* out = &buffer_[size_];
  size_ += pack_bytes(static_cast<unsigned>(gaps.size()), width);
  *out++ = static_cast<std::uint8_t>(((gaps.size() - 1) << 5U) | (width - 1));
  std::uint64_t pending = 0;
  unsigned bits = 0;
  for (const std::uint32_t gap : gaps) {
    pending |= std::uint64_t{gap} << bits;
    bits += width;
    std::memcpy(out, &pending, sizeof pending);  // what spills over is overwritten later
    out += bits / 8;
    pending >>= bits / 8 * 8;
    bits %= 8;
  }
}

void ListEncoder::put_weights(std::span<const double> weights) {
  const unsigned bytes = weight_bytes_;
  std::uint8_t* out = &buffer_[size_];
  size_ += weights.size() * bytes;
  for (const double weight : weights) {
    const std::uint64_t bits = bytes == sizeof weight ? std::bit_cast<std::uint64_t>(weight)
                                                      : static_cast<std::uint32_t>(weight);
    std::memcpy(out, &bits, sizeof bits);
    out += bytes;
  }
}

std::size_t ListEncoder::add_list(std::span<const Arc> arcs, std::span<const double> weights) {
  std::size_t start = size_;
  Vertex smallest = 0;
  for (std::size_t done = 0; done < arcs.size();) {
    if (room() == kTileBytes) smallest = 0;
    const NextGaps next(arcs.subspan(done), smallest);
    const auto fits = [&](unsigned count) {
      return next.bytes(count) + (count * weight_bytes_) <= room();
    };

    // Without weights, a list's first neighbours stay in one tile, so that one read finds them all.
    if (done == 0 && !fits(weight_bytes_ > 0 ? 1 : next.count)) {
      pad_tile();
      start = size_;
      continue;
    }
    // A first neighbour counts from 0, and should not widen the small gaps that follow it.
    unsigned count = smallest == 0 && next.first_is_better_alone() ? 1 : next.count;
    // Eight gaps of 32 bits would have the padding's header.
    if (count == kGapsPerPack && next.width(count) == 32) --count;
    while (count > 0 && !fits(count)) --count;
    if (count == 0) {
      pad_tile();
      continue;
    }
    put_pack(std::span(next.gaps).first(count), next.width(count));
    if (weight_bytes_ > 0) put_weights(weights.subspan(done, count));
    done += count;
    smallest = target_of(arcs[done - 1]) + 1;
  }
  return start;
}

}  // namespace pmgpu::detail
