#pragma once

// File systems, partition tables, pools and RAID sets all mark a device's start or its end.

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "base/sizes.hpp"

namespace pmgpu::detail {

/// Where such marks lie in `size` bytes.
std::array<Extent, 2> edges_of(std::uint64_t size);

struct EdgeMarks {
  bool blank = true;
  /// Such as "a file system (ext4)"; empty if they are not recognised.
  std::string known_as;

  [[nodiscard]] std::string in_words() const { return known_as.empty() ? "other data" : known_as; }
};

using ReadAt = std::function<void(std::uint64_t offset, std::span<std::byte> out)>;
EdgeMarks inspect_edges(std::uint64_t size, const ReadAt& read);

}  // namespace pmgpu::detail
