#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include <pmgpu/array.hpp>

#include "graph/arc.hpp"

namespace pmgpu::detail {

/// Reads a series of T from the front, through a buffer.
template <class T>
class ForwardReader {
 public:
  using Read = std::function<void(std::uint64_t offset, std::span<std::byte> out)>;

  ForwardReader(std::uint64_t bytes, Read read) : bytes_(bytes), read_(std::move(read)) {}
  explicit ForwardReader(const Array& array)
      : ForwardReader(array.bytes(), [array](std::uint64_t offset, std::span<std::byte> out) {
          array.read(offset, out);
        }) {}

  /// `index` never falls. The rest of its tile is there too.
  const T* at(std::uint64_t index) {
    constexpr std::uint64_t kStep = 4_MiB / sizeof(T);
    if (index >= first_ + buffer_.size()) {
      first_ = round_down(index, kStep);
      buffer_.resize(std::min(kStep, (bytes_ / sizeof(T)) - first_));
      read_(first_ * sizeof(T), std::as_writable_bytes(std::span(buffer_)));
    }
    return &buffer_[index - first_];
  }

 private:
  std::uint64_t bytes_;
  Read read_;
  std::uint64_t first_ = 0;
  std::vector<T> buffer_;
};

/// Calls `use(neighbour, weight)` for the list in bytes [start, stop) of `lists`.
template <class Use>
void decode_list(ForwardReader<std::uint32_t>& lists, std::uint64_t start, std::uint64_t stop,
                 Vertex vertices, unsigned weight_bytes, const Use& use) {
  for (std::uint64_t at = start; at < stop; at += kTileBytes - (at % kTileBytes)) {
    const std::uint64_t tile = at / kTileBytes;
    Piece::of(lists.at(tile * kTileWords), tile, start, stop, vertices)
        .for_each_arc(weight_bytes, [&](Vertex neighbour, double weight) {
          use(neighbour, weight);
          return true;
        });
  }
}

}  // namespace pmgpu::detail
