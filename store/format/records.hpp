#pragma once

// What a catalog says of an object and its arrays.

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <pmgpu/array.hpp>

#include "store/format/device_table.hpp"
#include "store/space/free_space.hpp"

namespace pmgpu::detail {

/// The kind of an object that is a single array. Its one member has the empty name.
inline constexpr std::string_view kArrayKind = "array";

enum class LogState : std::uint8_t {
  none,
  pending,  ///< the redo log names the array, and may be half applied
  lost,     ///< that log was found damaged, or a slide lost blocks that are unsealed
};

/// What is left of an edit that was never closed, once its range has checksums again.
enum class EditMark : std::uint8_t {
  none,
  interrupted,  ///< the next edit is told
  in_doubt,     ///< and what was summed may be damage, until an edit or a repair accepts it
};

/// What edits and batches change in an array's record.
struct InPlace {
  /// The generation of the last commit that let its bytes change; 0 if none has.
  std::uint64_t revision = 0;
  /// Whole blocks of the array whose checksums do not count.
  Extent unsealed;
  LogState log = LogState::none;
  EditMark mark = EditMark::none;
  /// The generation that began its last edit, which tells one edit from the next.
  std::uint64_t edited = 0;

  /// Whether checksums vouch for all that it reads as.
  [[nodiscard]] bool is_sealed() const {
    return unsealed.bytes == 0 && log != LogState::lost && mark != EditMark::in_doubt;
  }
  bool operator==(const InPlace&) const = default;
};

/// An array and its tables on their way to a lower place that overlaps the one they have.
struct Slide {
  std::uint64_t distance = 0;  ///< 0 unless they are
  std::uint64_t moved = 0;     ///< so many of their first bytes are at the lower place

  explicit operator bool() const { return distance > 0; }
  bool operator==(const Slide&) const = default;
};

/// Blocks of an array, counted from its start, that a change in place may have touched.
struct Touched {
  std::uint64_t revision = 0;
  Extent blocks;
};

/// In a backup, the array of the source that this one is a copy of. An id of 0 is none.
struct CopyOf {
  std::uint64_t id = 0;
  std::uint64_t revision = 0;

  bool operator==(const CopyOf&) const = default;
};

/// The same bytes, checksums and parity, laid out alike, on another device.
struct Replica {
  std::uint64_t data_offset = 0;
  std::array<std::uint64_t, 2> table_offsets{};
  std::uint64_t placed = 0;
};

/// The member of a log that takes small appends with no commit. It has no checksums or parity, but
/// holds frames that check themselves.
struct Slab {
  std::uint64_t seed = 0;
  std::uint64_t unit = 0;  ///< frames lie at multiples of this; 0 in any other array

  explicit operator bool() const { return unit > 0; }
};
inline constexpr std::string_view kSlabMember = "slab";
inline constexpr std::uint64_t kLongestSlab = 4_MiB;

/// Small arrays lie at multiples of this.
inline constexpr std::uint64_t kSlotBytes = 256;

/// An array may have a copy on each of several devices. All are equal, and any may be the one that
/// leads: the offsets, and all that is said of its place, are of that one.
struct ArrayRecord {
  /// Names this version of the array; no other committed one shares it.
  std::uint64_t id = 0;
  Dtype dtype{};
  Shape shape;
  Attributes attributes;
  std::uint64_t data_offset = 0;
  std::array<std::uint64_t, 2> table_offsets{};
  /// The generation from which readers have seen it at this place.
  std::uint64_t placed = 0;
  /// And from which they have seen it at any. They may follow it, so they keep its later places.
  std::uint64_t appeared = 0;
  InPlace in_place;
  Slide slide;
  /// All of such an array is unsealed.
  Slab slab;
  /// The blocks that its data and tables are laid out for, if it grows; otherwise 0.
  std::uint64_t capacity = 0;
  /// A snapshot or a reader may have it longer at this place, so it must move to grow.
  bool was_longer = false;
  /// It lies behind the second table. For a small array it is a twin of its block, behind that.
  bool has_parity = false;
  /// The checksum of a short last block, if it is small or grows. It counts in place of a table's.
  std::optional<std::uint32_t> last_sum;
  /// The oldest first.
  std::vector<Touched> history;
  CopyOf copy_of;
  /// A small array has none, nor has one that slides.
  std::vector<Replica> replicas;

  // Not stored.
  std::uint64_t bytes = 0;
  /// Whoever holds a copy of the record keeps the array's space from being reused.
  std::vector<Reservation> reservations;

  [[nodiscard]] std::uint64_t blocks() const { return ceil_div(bytes, kBlockBytes); }
  [[nodiscard]] std::uint64_t blocks_laid_out() const { return std::max(blocks(), capacity); }
  /// It is shorter than a block, which it may share, and has no tables.
  [[nodiscard]] bool is_small() const { return last_sum && table_offsets[0] == 0; }
  /// In place, or by growing.
  [[nodiscard]] bool has_changed() const {
    return !slab && (in_place != InPlace{} || capacity > 0);
  }
  /// Its blocks, counted from its start.
  [[nodiscard]] Extent all_blocks() const { return {0, blocks() * kBlockBytes}; }
  /// Where `part` of it lies on the medium.
  [[nodiscard]] Extent on_medium(Extent part) const {
    return {data_offset + part.offset, part.bytes};
  }
  /// On the medium; empty if it has none.
  [[nodiscard]] Extent parity() const;
  /// The data, both checksum tables and the parity, in whole blocks, and the space that they slide
  /// into. None for an empty array, and its place for a small one.
  [[nodiscard]] std::vector<Extent> extents() const;

  /// The same, with those that lie end to end as one.
  [[nodiscard]] std::vector<Extent> runs() const;

  /// What the data, both tables and the parity take.
  [[nodiscard]] std::uint64_t stored_bytes() const;
  /// What a small array takes of its block.
  [[nodiscard]] std::uint64_t slot_bytes() const { return round_up(bytes, kSlotBytes); }
  /// The same array with no room to grow, and no place yet.
  [[nodiscard]] ArrayRecord without_slack() const;
  /// From its first table, or the start of its block, on.
  [[nodiscard]] Extent place() const;
  /// Has the sum of the array's last block, which goes into the record if that keeps it.
  void keep_last_sum(std::uint32_t sum);
  /// Adds to the history, whose oldest entries merge.
  void touch(std::uint64_t revision, const std::vector<Extent>& blocks);
  /// Puts them end to end from `offset` on.
  void lay_out_at(std::uint64_t offset);
  /// The same in `space`, which takes the place of the leading copy's.
  void move_to(Reservation space);
  [[nodiscard]] bool lies_end_to_end() const;

  [[nodiscard]] unsigned device() const { return device_of(data_offset); }
  /// Those that have a copy; none for an empty array.
  [[nodiscard]] DeviceMask devices() const;
  /// The `placed` of the copy whose data lies there; null if it has none.
  [[nodiscard]] std::uint64_t* placed_at(std::uint64_t offset);
  /// 0 if that device has no copy.
  [[nodiscard]] std::uint64_t data_offset_on(unsigned device) const;
  [[nodiscard]] bool has_copy_at(std::uint64_t offset) const {
    return data_offset_on(device_of(offset)) == offset;
  }
  /// `device` has a copy.
  void lead_with(unsigned device);
  /// Drops the copies on other devices. With none left it has no place.
  void keep_only(DeviceMask kept);
  [[nodiscard]] ArrayRecord only_on(DeviceMask kept) const;
  /// Lays one out in `space`, on a device that has none.
  void add_copy(Reservation space, std::uint64_t generation);
  /// Takes the only one that `other` has, on such a device.
  void add_copy_of(const ArrayRecord& other);
};

/// Calls `visit` with a record for each copy on one of `devices`, that has no other.
void for_each_copy(const ArrayRecord& array, DeviceMask devices, const auto& visit) {
  for (const unsigned device : array.devices() & devices)
    array.replicas.empty() ? visit(array) : visit(array.only_on(DeviceMask::of(device)));
}
void for_each_copy(const ArrayRecord& array, const auto& visit) {
  for_each_copy(array, DeviceMask::all(), visit);
}

using ArrayRecords = std::map<std::string, ArrayRecord, std::less<>>;

inline std::uint64_t bytes_of(const ArrayRecords& arrays) {
  std::uint64_t bytes = 0;
  for (const auto& [member, array] : arrays) bytes += array.bytes;
  return bytes;
}

struct ObjectRecord {
  std::string kind;
  std::uint32_t layout_version = 0;
  Attributes attributes;
  ArrayRecords arrays;
  /// Kept for the next writer. Readers do not see them.
  ArrayRecords aside;
  DeviceChoice devices;

  /// Null for a group.
  [[nodiscard]] const ArrayRecord* plain_array() const {
    return kind == kArrayKind ? &arrays.at("") : nullptr;
  }
  /// Null unless it is a log with one.
  [[nodiscard]] const ArrayRecord* slab() const {
    const auto found = arrays.find(kSlabMember);
    return found != arrays.end() && found->second.slab ? &found->second : nullptr;
  }
};

void for_each_array(const ObjectRecord& object, const auto& visit) {
  for (const auto& [member, array] : object.arrays) visit(array);
  for (const auto& [member, array] : object.aside) visit(array);
}

using ObjectRecords = std::map<std::string, std::shared_ptr<ObjectRecord>, std::less<>>;

/// A place of an array, for the readers of the generations from `appeared` up to, but without,
/// `retired`.
struct RetiredArray {
  std::uint64_t appeared = 0;
  std::uint64_t retired = 0;
  Extent space;
  /// Of the arrays there that were changed and then removed, for their readers. They have no
  /// reservations.
  std::vector<ArrayRecord> last_states;

  std::vector<Reservation> reservations;  ///< not stored
};

/// Empty if the type is unknown or the size is past kLargestSize.
std::optional<std::uint64_t> array_bytes(Dtype dtype, const Shape& shape);

/// What messages call a member: "x" for a plain array, "graph/ids" in a group.
std::string member_label(std::string_view object, std::string_view member);

}  // namespace pmgpu::detail
