#pragma once

// A caller's row numbers, with their type erased. Not part of the API.

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include <pmgpu/detail/host_device.hpp>

namespace pmgpu::detail {

struct IndexList {
  const std::byte* data = nullptr;
  std::uint64_t count = 0;
  std::uint64_t width = 0;
  bool is_signed = false;

  template <class Index>
  static IndexList of(std::span<Index> indices) {
    static_assert(std::is_integral_v<Index> && (sizeof(Index) == 4 || sizeof(Index) == 8),
                  "indices are integers of 32 or 64 bits");
    return {reinterpret_cast<const std::byte*>(indices.data()), indices.size(), sizeof(Index),
            std::is_signed_v<Index>};
  }

  [[nodiscard]] std::span<const std::byte> bytes() const { return {data, count * width}; }
  [[nodiscard]] IndexList part(std::uint64_t first, std::uint64_t length) const {
    return {data + (first * width), length, width, is_signed};
  }

  /// A negative one becomes larger than any array.
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint64_t at(std::uint64_t place) const {
    if (width == 8) return reinterpret_cast<const std::uint64_t*>(data)[place];
    const std::uint32_t narrow = reinterpret_cast<const std::uint32_t*>(data)[place];
    return is_signed ? static_cast<std::uint64_t>(static_cast<std::int32_t>(narrow)) : narrow;
  }
};

}  // namespace pmgpu::detail
