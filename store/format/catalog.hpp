#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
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
};

struct ArrayRecord {
  /// Names this version of the array; no other committed one shares it.
  std::uint64_t id = 0;
  Dtype dtype{};
  Shape shape;
  Attributes attributes;
  std::uint64_t data_offset = 0;
  std::array<std::uint64_t, 2> table_offsets{};
  InPlace in_place;
  Slide slide;

  // Not stored.
  std::uint64_t bytes = 0;
  /// Whoever holds a copy of the record keeps the array's space from being reused.
  std::vector<Reservation> reservations;

  [[nodiscard]] std::uint64_t blocks() const { return ceil_div(bytes, kBlockBytes); }
  /// Its blocks, counted from its start.
  [[nodiscard]] Extent all_blocks() const { return {0, blocks() * kBlockBytes}; }
  /// Where `part` of it lies on the medium.
  [[nodiscard]] Extent on_medium(Extent part) const {
    return {data_offset + part.offset, part.bytes};
  }
  /// The data and both checksum tables, in whole blocks, and the space that they slide into. None
  /// for an empty array.
  [[nodiscard]] std::vector<Extent> extents() const;

  /// What the data and both tables take.
  [[nodiscard]] std::uint64_t stored_bytes() const;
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
  /// Kept for the next writer. Readers neither see nor lock them.
  ArrayRecords aside;

  /// Null for a group.
  [[nodiscard]] const ArrayRecord* plain_array() const {
    return kind == kArrayKind ? &arrays.at("") : nullptr;
  }
};

using ObjectRecords = std::map<std::string, std::shared_ptr<ObjectRecord>, std::less<>>;

/// An array that was changed in place and then removed, while a reader still has it.
struct RemovedArray {
  /// Stands for the revision of one whose checksums do not match its bytes.
  static constexpr std::uint64_t kUnreadable = UINT64_MAX;

  std::uint64_t id = 0;
  std::uint64_t revision = 0;
  std::uint64_t data_offset = 0;
};

/// Where a catalog keeps an array.
struct ArrayKey {
  std::string object;
  std::string member;
  bool aside = false;

  bool operator<(const ArrayKey& other) const {
    return std::tie(object, member, aside) < std::tie(other.object, other.member, other.aside);
  }
};

/// Catalogs share their objects, so an object is replaced and never changed. A CatalogEdit leads
/// from one catalog to the next.
struct Catalog {
  std::uint64_t next_array_id = 1;
  ObjectRecords objects;
  /// A uint8 array, while it is committed and not yet retired.
  std::optional<ArrayRecord> redo_log;
  std::vector<RemovedArray> removed;

  /// The plain array with this id, and its name; nulls if there is none.
  [[nodiscard]] std::pair<const std::string*, const ArrayRecord*> find(std::uint64_t id) const;
  /// Of every array that an object has or keeps aside.
  [[nodiscard]] std::vector<ArrayKey> keys() const;
  [[nodiscard]] const ArrayRecord& at(const ArrayKey& key) const;
};

/// Calls `visit(owner's name, record)` for all that takes space.
template <class AnyCatalog, class Visit>
void for_each_stored_array(AnyCatalog& catalog, const Visit& visit) {
  for (const auto& [name, object] : catalog.objects) {
    for (auto& [member, array] : object->arrays) visit(name, array);
    for (auto& [member, array] : object->aside) visit(name, array);
  }
  if (catalog.redo_log) visit("redo log", *catalog.redo_log);
}

/// Empty if the type is unknown or the size is past kLargestSize.
std::optional<std::uint64_t> array_bytes(Dtype dtype, const Shape& shape);

/// What messages call a member: "x" for a plain array, "graph/ids" in a group.
std::string member_label(std::string_view object, std::string_view member);

std::vector<std::byte> encode_catalog(const Catalog& catalog);
/// Throws Errc::damaged, naming `medium_name`, if the bytes are malformed.
Catalog decode_catalog(std::span<const std::byte> bytes, std::string_view medium_name);

}  // namespace pmgpu::detail
