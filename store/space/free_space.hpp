#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "base/sizes.hpp"

namespace pmgpu::detail {

/// An extent that stays out of the free space until the last copy of this is gone.
using Reservation = std::shared_ptr<const Extent>;

/// The unused part of a range. Any thread may call it.
class FreeSpace : public std::enable_shared_from_this<FreeSpace> {
 public:
  /// Returns something that overlaps the given extent and must not be used, if there is any.
  using Obstacle = std::function<std::optional<Extent>(Extent)>;

  explicit FreeSpace(Extent range) { add_hole(range.offset, range.end()); }

  /// Null unless all of `extent` is free.
  [[nodiscard]] Reservation claim(Extent extent);
  /// The first fit in `within`, on a block boundary; null if obstacles leave none.
  [[nodiscard]] Reservation take(std::uint64_t bytes, Extent within, const Obstacle& obstacle);
  /// The free run that ends at `offset`, which is in use. It may be empty.
  [[nodiscard]] Extent run_before(std::uint64_t offset) const;
  /// Frees what `reservation` has from `offset` on, whoever else holds it.
  void cut(const Reservation& reservation, std::uint64_t offset);
  /// Everything from here on is free.
  [[nodiscard]] std::uint64_t end_of_use() const;
  [[nodiscard]] std::uint64_t free_bytes() const;

 private:
  using Holes = std::map<std::uint64_t, std::uint64_t>;  // start to end; never adjacent
  Reservation carve(Holes::iterator hole, Extent extent);
  void give_back(Extent extent);
  /// The first that has `bytes` from `lowest` on.
  Holes::iterator first_fit(std::uint64_t bytes, std::uint64_t lowest);
  void add_hole(std::uint64_t start, std::uint64_t end);
  void remove_hole(Holes::iterator hole);

  mutable std::mutex mutex_;
  Holes holes_;
  /// Their starts. There are few sizes, however many holes.
  std::map<std::uint64_t, std::set<std::uint64_t>> by_size_;
};

}  // namespace pmgpu::detail
