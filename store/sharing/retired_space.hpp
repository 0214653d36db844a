#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "base/os/range_locks.hpp"
#include "store/format/records.hpp"

namespace pmgpu::detail {

/// A generation from `first` up to, but without, `end` that a reader has pinned.
std::optional<std::uint64_t> find_pin(const RangeLocks& locks, std::uint64_t first,
                                      std::uint64_t end = kLargestSize);

/// The places of arrays that the catalog no longer shows, and that a pinned generation still does.
/// One thread at a time calls it. It borrows its locks.
class RetiredSpace {
 public:
  explicit RetiredSpace(const RangeLocks& locks) : locks_(locks) {}

  /// Keeps those that are pinned, given the oldest first. The commit that retired them is in both
  /// superblocks, so no new reader can come for them.
  void add(std::vector<RetiredArray> arrays);
  /// Drops those whose readers have gone.
  void expire();
  /// Gives each the result of `claim(place)`, so that the allocator need not step around them.
  void reserve(const auto& claim) {
    for (auto& [offset, array] : by_offset_) array.reservations = {claim(array.space)};
  }

  /// One that overlaps `extent`.
  [[nodiscard]] std::optional<Extent> first_in(Extent extent) const;
  /// Without their reservations.
  [[nodiscard]] std::vector<RetiredArray> all() const;

 private:
  void keep(RetiredArray array, std::uint64_t pin);

  const RangeLocks& locks_;
  std::map<std::uint64_t, RetiredArray> by_offset_;  // they lie apart
  /// The offsets that each pinned generation was found to hold.
  std::map<std::uint64_t, std::vector<std::uint64_t>> by_pin_;
};

}  // namespace pmgpu::detail
