#pragma once

// A user's arrays of edges, as either processor reads them where they lie.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

#include <pmgpu/detail/host_device.hpp>
#include <pmgpu/dtype.hpp>
#include <pmgpu/graph.hpp>

namespace pmgpu::detail {

/// Ids of int32, uint32 or int64; or weights, which may also be float32 or float64.
struct NumberList {
  const std::byte* data = nullptr;
  std::uint64_t count = 0;
  Dtype dtype = Dtype::int64;
  std::uint64_t stride = sizeof(VertexId);  ///< in bytes

  [[nodiscard]] NumberList part(std::uint64_t first, std::uint64_t most) const {
    if (first >= count) return {};
    return {data + (first * stride), std::min(most, count - first), dtype, stride};
  }
  [[nodiscard]] std::span<const std::byte> bytes() const {
    return {data, count == 0 ? 0 : ((count - 1) * stride) + size_of(dtype)};
  }

  [[nodiscard]] PMGPU_HOST_DEVICE VertexId id(std::uint64_t index) const {
    if (dtype == Dtype::int64) return as<VertexId>(index);
    return dtype == Dtype::int32 ? VertexId{as<std::int32_t>(index)}
                                 : VertexId{as<std::uint32_t>(index)};
  }
  /// No number for an integer that a double would round.
  [[nodiscard]] PMGPU_HOST_DEVICE double weight(std::uint64_t index) const {
    if (dtype == Dtype::float64) return as<double>(index);
    if (dtype == Dtype::float32) return as<float>(index);
    const auto real = static_cast<double>(id(index));
    return real < 0x1p63 && static_cast<VertexId>(real) == id(index) ? real : NAN;
  }

 private:
  template <class T>
  [[nodiscard]] PMGPU_HOST_DEVICE T as(std::uint64_t index) const {
    return *reinterpret_cast<const T*>(data + (index * stride));
  }
};

struct EdgeLists {
  NumberList sources;
  NumberList targets;
  NumberList weights;

  [[nodiscard]] EdgeLists part(std::uint64_t first, std::uint64_t most) const {
    return {sources.part(first, most), targets.part(first, most), weights.part(first, most)};
  }
};

}  // namespace pmgpu::detail
