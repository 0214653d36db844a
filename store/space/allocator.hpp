#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/medium/medium.hpp"
#include "store/sharing/retired_space.hpp"
#include "store/space/free_space.hpp"

namespace pmgpu::detail {

struct Allocation {
  Reservation reservation;
  /// The medium is known to hold zeros from this offset on, since it has only just grown there.
  std::uint64_t zero_from = 0;
};

/// A retired array or a view that overlaps `extent`.
std::optional<Extent> held_by_readers(const RetiredSpace& retired, const RangeLocks& locks,
                                      Extent extent);

/// Hands out the space of a device, around bad blocks and whatever readers keep, and grows a
/// file to fit. One thread at a time calls it; reservations may end on any. Offsets are the
/// namespace's, and sizes the device's own. It borrows its arguments.
class Allocator {
 public:
  /// A `max_size` of 0 is none.
  Allocator(Medium& medium, unsigned device, std::uint64_t size, std::uint64_t max_size,
            const RangeLocks& locks, const RetiredSpace& retired);

  /// From now on it steps around these runs too, which ascend.
  void avoid(std::vector<Extent> runs) { avoided_ = std::move(runs); }
  void set_max_size(std::uint64_t max_size) { max_size_ = max_size; }

  /// Marks what a catalog already holds. Null if it is misaligned, outside or claimed twice.
  [[nodiscard]] Reservation claim(Extent extent);
  /// The first fit from `lowest` on.
  [[nodiscard]] Allocation allocate(std::uint64_t bytes, std::uint64_t lowest = 0);
  /// The first fit that ends by `limit`, which is inside; null if there is none.
  [[nodiscard]] Reservation allocate_below(std::uint64_t bytes, std::uint64_t limit);
  /// All the usable space right before `offset`; null if there is none.
  [[nodiscard]] Reservation allocate_before(std::uint64_t offset);
  void cut(const Reservation& reservation, std::uint64_t offset) {
    free_->cut(reservation, offset);
  }

  /// A device already has `size`, and a file is made to.
  void grow(std::uint64_t size);

  /// The size that the namespace needs for all live reservations, and no less than `at_least`.
  [[nodiscard]] std::uint64_t size_needed(std::uint64_t at_least) const;
  [[nodiscard]] std::uint64_t bytes_in_use() const;
  /// Returns to the file system what lies past size_needed(committed_size).
  void trim(std::uint64_t committed_size);

 private:
  [[nodiscard]] FreeSpace::Obstacle obstacles() const;

  Medium& medium_;
  const std::uint64_t start_;
  const RangeLocks& locks_;
  const RetiredSpace& retired_;
  std::shared_ptr<FreeSpace> free_;
  std::vector<Extent> avoided_;
  std::uint64_t size_;
  std::uint64_t max_size_;
  std::uint64_t zero_from_ = UINT64_MAX;
};

}  // namespace pmgpu::detail
