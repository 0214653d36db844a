#pragma once

#include <vector>

#include "base/sizes.hpp"
#include "bench/io/options.hpp"

namespace pmgpu::bench::io {

/// What one worker moves in a pass.
struct Share {
  std::size_t file = 0;
  std::optional<int> gpu;
  detail::Extent extent;
};

struct Plan {
  explicit Plan(Options given);

  [[nodiscard]] std::uint64_t requests_in(const Share& share) const;
  /// A pass has each request once, in the same order each time. Only the file's last may be short.
  [[nodiscard]] detail::Extent request(const Share& share, std::uint64_t number) const;
  /// Of every file.
  [[nodiscard]] detail::Extent extent() const { return {options.offset, options.size}; }

  Options options;
  std::vector<std::filesystem::path> files;
  std::vector<Share> shares;
};

}  // namespace pmgpu::bench::io
