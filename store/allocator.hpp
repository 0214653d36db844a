#pragma once

#include <cstdint>
#include <memory>

#include "base/medium.hpp"
#include "store/free_space.hpp"

namespace pmgpu::detail {

struct Allocation {
  Lease lease;
  /// The medium is known to hold zeros from this offset on, since it has only just grown there.
  std::uint64_t zero_from = 0;
};

/// Hands out the space of a medium, around whatever readers have locked, and grows a file to fit.
/// One thread at a time calls it; leases may end on any.
class Allocator {
 public:
  Allocator(Medium& medium, std::uint64_t size);

  /// Marks what a catalog already holds. Null if it is misaligned, outside or claimed twice.
  [[nodiscard]] Lease claim(Extent extent);
  [[nodiscard]] Allocation allocate(std::uint64_t bytes);

  /// The size that the namespace needs for all live leases, and no less than `at_least`.
  [[nodiscard]] std::uint64_t size_needed(std::uint64_t at_least) const;
  /// Returns to the file system what lies past size_needed(committed_size).
  void trim(std::uint64_t committed_size);

 private:
  Medium& medium_;
  std::shared_ptr<FreeSpace> free_;
  std::uint64_t size_;
  std::uint64_t zero_from_ = kLargestSize;
};

}  // namespace pmgpu::detail
