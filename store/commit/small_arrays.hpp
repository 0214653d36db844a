#pragma once

// Small arrays share blocks, whose parity is a twin. Only a repair writes to a block again while it
// holds a committed one, so a torn write cannot reach the last whole copy.

#include <cstdint>
#include <span>

#include "store/store.hpp"

namespace pmgpu::detail {

/// Whether a new plain array of this size is stored so.
constexpr bool is_small_size(std::uint64_t bytes) { return bytes > 0 && bytes < kBlockBytes; }

/// Fills new blocks, one after the other. It borrows its store.
class SmallArrayWriter {
 public:
  /// The devices are as for Writer::take().
  explicit SmallArrayWriter(Store& store, DeviceMask preferred = {}, DeviceMask barred = {})
      : store_(store), preferred_(preferred), barred_(barred) {}

  /// Gives `array`, which has its `last_sum`, a place for `bytes`.
  void add(ArrayRecord& array, std::span<const std::byte> bytes);
  /// Writes the block that is begun; false if none is.
  bool finish();

 private:
  Store& store_;
  DeviceMask preferred_;
  DeviceMask barred_;
  Reservation block_;
  std::uint64_t filled_ = 0;
  Page page_{};
};

/// Adds to `edit` the moves that bring the arrays of these blocks, of one device, together. It
/// passes over those that `edit` changes or that cannot be read, and does nothing where there is no
/// room.
void gather_small_arrays(const Writer& writer, std::span<const std::uint64_t> blocks,
                         CatalogEdit& edit);
/// The same for a few sparse blocks, once there are enough to fill one.
void gather_some_small_arrays(const Writer& writer, CatalogEdit& edit);

}  // namespace pmgpu::detail
