#include "graph/list_encoder.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace pmgpu::detail {
namespace {

unsigned width_of(std::span<const std::uint32_t> gaps) {
  std::uint32_t bits = 1;
  for (const std::uint32_t gap : gaps) bits |= gap;
  return 32 - std::countl_zero(bits);
}

}  // namespace

unsigned ListEncoder::size_of_pack(std::span<const std::uint32_t> gaps) const {
  const auto count = static_cast<unsigned>(gaps.size());
  return pack_bytes(count, width_of(gaps)) + (count * weight_bytes_);
}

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
  for (const double weight : weights) {
    const std::uint64_t bits = weight_bytes_ == sizeof weight ? std::bit_cast<std::uint64_t>(weight)
                                                              : static_cast<std::uint64_t>(weight);
    std::memcpy(&buffer_[size_], &bits, sizeof bits);
    size_ += weight_bytes_;
  }
}

std::size_t ListEncoder::add_list(std::span<const Arc> arcs, std::span<const double> weights) {
  std::size_t start = size_;
  Vertex smallest = 0;
  for (std::size_t done = 0; done < arcs.size();) {
    if (room() == kTileBytes) smallest = 0;
    std::array<std::uint32_t, kGapsPerPack> all_gaps{};
    auto gaps = std::span(all_gaps).first(std::min<std::size_t>(kGapsPerPack, arcs.size() - done));
    gaps[0] = target_of(arcs[done]) - smallest;
    for (std::size_t i = 1; i < gaps.size(); ++i) {
      gaps[i] = target_of(arcs[done + i]) - target_of(arcs[done + i - 1]) - 1;
    }

    // Without weights, a list's first neighbours stay in one tile, so that one read finds them all.
    if (done == 0 && size_of_pack(gaps.first(weight_bytes_ > 0 ? 1 : gaps.size())) > room()) {
      pad_tile();
      start = size_;
      continue;
    }
    // A first neighbour counts from 0, and should not widen the small gaps that follow it.
    if (smallest == 0 && gaps.size() > 1 &&
        size_of_pack(gaps.first(1)) + size_of_pack(gaps.subspan(1)) < size_of_pack(gaps)) {
      gaps = gaps.first(1);
    }
    // Eight gaps of 32 bits would have the padding's header.
    if (gaps.size() == kGapsPerPack && width_of(gaps) == 32) gaps = gaps.first(kGapsPerPack - 1);
    while (!gaps.empty() && size_of_pack(gaps) > room()) gaps = gaps.first(gaps.size() - 1);
    if (gaps.empty()) {
      pad_tile();
      continue;
    }
    put_pack(gaps, width_of(gaps));
    if (weight_bytes_ > 0) put_weights(weights.subspan(done, gaps.size()));
    done += gaps.size();
    smallest = target_of(arcs[done - 1]) + 1;
  }
  return start;
}

}  // namespace pmgpu::detail
