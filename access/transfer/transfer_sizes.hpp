#pragma once

#include <cstdint>

#include "base/sizes.hpp"

namespace pmgpu::detail {

/// How a front end cuts long work, so that it takes fixed memory and can stop between the pieces.
struct TransferSizes {
  std::uint64_t piece = 64_MiB;
  /// Of an assignment, whose values are copied on their way to the log.
  std::uint64_t assigned_piece = 8_MiB;
  /// Part of a row that is wider than this is assigned without the rest.
  std::uint64_t wide_row = 128_KiB;

  static constexpr std::uint64_t kTransfersInFlight = 32;
  static constexpr std::uint64_t kPiecesInFlight = 3;
  /// The page cache takes a smaller write from the host sooner than direct ones are set up.
  static constexpr std::uint64_t kLeastDirect = 16_MiB;
  /// A read takes whole ones, so rows that lie closer are read with the gaps between them.
  static constexpr std::uint64_t kBlock = kBlockBytes;
  /// A read of what is uncommitted goes through all of the log for its neighbourhood, so a crowd
  /// of reads there is made one.
  static constexpr std::uint64_t kNeighbourhood = 1_MiB;
  static constexpr std::uint64_t kCrowd = 64;
  /// A checkpoint that is waited for gains nothing by staging more.
  static constexpr std::uint64_t kStagedWhenWaiting = 256_MiB;
};

}  // namespace pmgpu::detail
