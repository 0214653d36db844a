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

/// Small arrays lie at multiples of this.
inline constexpr std::uint64_t kSlotBytes = 256;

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
  /// The blocks that its data and tables are laid out for, if it grows; otherwise 0.
  std::uint64_t capacity = 0;
  /// A snapshot or a reader may have it longer at this place, so it must move to grow.
  bool was_longer = false;
  /// The checksum of a short last block, if it is small or grows. It counts in place of a table's.
  std::optional<std::uint32_t> last_sum;
  /// The oldest first.
  std::vector<Touched> history;
  CopyOf copy_of;

  // Not stored.
  std::uint64_t bytes = 0;
  /// Whoever holds a copy of the record keeps the array's space from being reused.
  std::vector<Reservation> reservations;

  [[nodiscard]] std::uint64_t blocks() const { return ceil_div(bytes, kBlockBytes); }
  [[nodiscard]] std::uint64_t blocks_laid_out() const { return std::max(blocks(), capacity); }
  /// It is shorter than a block, which it may share, and has no tables.
  [[nodiscard]] bool is_small() const { return last_sum && table_offsets[0] == 0; }
  /// In place, or by growing.
  [[nodiscard]] bool has_changed() const { return in_place != InPlace{} || capacity > 0; }
  /// Its blocks, counted from its start.
  [[nodiscard]] Extent all_blocks() const { return {0, blocks() * kBlockBytes}; }
  /// Where `part` of it lies on the medium.
  [[nodiscard]] Extent on_medium(Extent part) const {
    return {data_offset + part.offset, part.bytes};
  }
  /// The data and both checksum tables, in whole blocks, and the space that they slide into. None
  /// for an empty array, and its block for a small one.
  [[nodiscard]] std::vector<Extent> extents() const;

  /// The same, with those that lie end to end as one.
  [[nodiscard]] std::vector<Extent> runs() const;

  /// What the data and both tables take.
  [[nodiscard]] std::uint64_t stored_bytes() const;
  /// The same array with no room to grow, and no place yet.
  [[nodiscard]] ArrayRecord without_slack() const;
  /// From its first table, or the start of its block, on.
  [[nodiscard]] Extent place() const;
  /// Has the sum of the array's last block, which goes into the record if that keeps it.
  void keep_last_sum(std::uint32_t sum);
  /// Adds to the history, whose oldest entries merge.
  void touch(std::uint64_t revision, const std::vector<Extent>& blocks);
  /// Puts the three end to end from `offset` on.
  void lay_out_at(std::uint64_t offset);
  /// The same in `space`, which is then all that it keeps.
  void move_to(Reservation space);
  [[nodiscard]] bool lies_end_to_end() const;
};

using ArrayRecords = std::map<std::string, ArrayRecord, std::less<>>;

struct ObjectRecord {
  std::string kind;
  std::uint32_t layout_version = 0;
  Attributes attributes;
  ArrayRecords arrays;
  /// Kept for the next writer. Readers do not see them.
  ArrayRecords aside;

  /// Null for a group.
  [[nodiscard]] const ArrayRecord* plain_array() const {
    return kind == kArrayKind ? &arrays.at("") : nullptr;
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
