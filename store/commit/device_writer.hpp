#pragma once

#include <array>
#include <cstdint>

#include "store/commit/log_entries.hpp"
#include "store/devices/device_set.hpp"
#include "store/format/stored_state.hpp"
#include "store/space/allocator.hpp"

namespace pmgpu::detail {

/// For the two copies.
using CatalogSpace = std::array<Reservation, 2>;

/// One device's share of the commits: its free space, its log and its superblock. It is called
/// under a Writer, and borrows its arguments.
class DeviceWriter {
 public:
  /// The next superblock, whose log has been written.
  struct Next {
    DeviceWriter* device;
    Superblock superblock;
    CatalogSpace space;
  };

  /// `last` is what the device has, or is blank but for its sizes.
  DeviceWriter(DeviceSet& devices, unsigned number, const Superblock& last, RetiredSpace& retired);

  [[nodiscard]] unsigned number() const { return number_; }
  [[nodiscard]] const Superblock& superblock() const { return superblock_; }
  [[nodiscard]] Allocator& allocator() { return allocator_; }
  [[nodiscard]] std::uint64_t catalog_capacity() const {
    return superblock_.catalog_extent(0).bytes;
  }
  /// Keeps the space of its log; false if other data has some of that.
  [[nodiscard]] bool claim_log();

  /// It leaves room for the next log.
  [[nodiscard]] Allocation take(std::uint64_t bytes);
  [[nodiscard]] CatalogSpace catalog_space(std::uint64_t capacity);
  void release_room_for_next_log() { room_for_next_log_ = {}; }
  /// Whether anything but its log has space there.
  [[nodiscard]] bool holds_arrays() const;
  /// The size that the next commit gives it, unless its log needs more.
  [[nodiscard]] std::uint64_t next_size() const { return allocator_.size_needed(size_); }
  [[nodiscard]] std::uint64_t max_size() const { return max_size_; }
  /// For the commits from now on.
  void set_sizes(std::uint64_t size, std::uint64_t max_size);
  /// Gives back what a file has grown by for space that no commit names.
  void trim() { allocator_.trim(superblock_.size); }

  enum class Log : std::uint8_t { goes_on, begins_anew, lacks_objects };
  /// A log that cannot go on begins anew.
  [[nodiscard]] Next write_log(LogEntries& entries, Log log);
  /// Once both superblocks have it.
  void adopt(Next next);

 private:
  [[nodiscard]] Superblock describe(const Catalog& catalog) const;
  /// False if the log has no room, or cannot be written there.
  [[nodiscard]] bool add_to_log(LogEntries& entries, Superblock& superblock) const;
  [[nodiscard]] CatalogSpace space_for_log(std::uint64_t log_bytes, std::uint64_t least);
  [[nodiscard]] std::uint64_t headroom() const;
  void keep_room_for_next_log();

  DeviceSet& devices_;
  const unsigned number_;
  Allocator allocator_;
  Superblock superblock_;
  std::uint64_t size_;
  std::uint64_t max_size_;
  CatalogSpace log_space_;
  CatalogSpace room_for_next_log_;  // which new arrays must leave; it may be null
  std::uint64_t headroom_asked_ = 0;
};

/// A log begins anew once it has grown by a quarter, so each byte is written five times in all.
constexpr std::uint64_t capacity_for_log(std::uint64_t log_bytes) {
  return round_up(log_bytes + (log_bytes / 4), kBlockBytes);
}

}  // namespace pmgpu::detail
