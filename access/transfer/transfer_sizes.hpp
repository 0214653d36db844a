#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/sizes.hpp"

namespace pmgpu::detail {

/// How a front end cuts long work, so that it takes fixed memory and can stop between the pieces.
struct TransferSizes {
  std::uint64_t piece = 64_MiB;
  /// Of an assignment, whose values are copied on their way to the log.
  std::uint64_t assigned_piece = 8_MiB;
  /// Part of a row that is wider than this is assigned without the rest.
  std::uint64_t wide_row = 128_KiB;

  /// A read takes whole ones, so rows that lie closer are read with the gaps between them.
  static constexpr std::uint64_t kBlock = kBlockBytes;
  /// A read of what is uncommitted goes through all of the log for its neighbourhood, so a crowd
  /// of reads there is made one.
  static constexpr std::uint64_t kNeighbourhood = 1_MiB;
  static constexpr std::uint64_t kCrowd = 64;
  /// A checkpoint that is waited for gains nothing by staging more.
  static constexpr std::uint64_t kStagedWhenWaiting = 256_MiB;

  /// The offset and size of each.
  [[nodiscard]] auto pieces(std::uint64_t bytes) const {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> all;
    for (std::uint64_t at = 0; at < bytes; at += piece)
      all.emplace_back(at, std::min(piece, bytes - at));
    return all;
  }

  /// For the oldest of so many transfers under way, before another starts.
  [[nodiscard]] bool must_wait(std::uint64_t transfers, std::uint64_t bytes) const {
    return transfers >= 32 || bytes > 3 * piece;
  }

  /// The page cache takes a small write from the host sooner than direct ones are set up.
  static bool writes_directly(std::uint64_t bytes) { return bytes >= 16_MiB; }
};

}  // namespace pmgpu::detail
