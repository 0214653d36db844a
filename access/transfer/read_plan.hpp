#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/sizes.hpp"

namespace pmgpu::detail {

/// Bytes of an array, and where a processor wants them.
struct Delivery {
  Extent part;
  std::byte* target = nullptr;
};

/// What one buffer holds at a time.
struct ReadBatch {
  /// Whole blocks of the array, which lie in the buffer back to back.
  std::vector<Extent> runs;
  /// Their parts count from the buffer's start.
  std::vector<Delivery> deliveries;
  std::uint64_t bytes = 0;
};

/// Cuts ranges, which may overlap and come in any order, into batches in address order. Ranges that
/// meet in a block share one read of it.
class ReadPlan {
 public:
  struct Limits {
    std::uint64_t bytes;  ///< whole blocks
    std::size_t runs;
    /// Past this a batch reads no further block, and takes only what starts in those that it has.
    std::size_t deliveries;
  };

  ReadPlan(std::vector<Delivery> wanted, Limits limits);

  [[nodiscard]] std::optional<ReadBatch> next();

 private:
  bool add_to(ReadBatch& batch, Delivery& wanted) const;

  std::vector<Delivery> wanted_;  // what is left, last first
  Limits limits_;
};

}  // namespace pmgpu::detail
