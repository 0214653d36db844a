#pragma once

// How an array gets the copies that it should have. Each is made in free space, and verified on the
// way; the caller commits the new record.

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "store/commit/small_arrays.hpp"
#include "store/upkeep/array_copy.hpp"

namespace pmgpu::detail {

struct CopyWish {
  /// Each gets a copy, or else another durable device stands in. With none, the array keeps the
  /// durable copies that it has.
  DeviceMask durable;
  /// Each gets one if it has room.
  DeviceMask extra;
  /// Those of both for which a lack of room is an error.
  DeviceMask strict;
  /// No copy stays there, or is made there.
  DeviceMask barred;
  /// The copies there are damaged, and count for nothing.
  DeviceMask unsound;

  static CopyWish of(DeviceChoice choice, const DeviceSet& devices) {
    const DeviceMask durable = choice.named - devices.volatiles();
    return {durable, choice.all() - durable};
  }
  /// For as many as `array` has now, and in the same places.
  static CopyWish like(const ArrayRecord& array, DeviceChoice choice, const DeviceSet& devices);
};

/// Of the snapshot that shows an array; null for a live one.
using OpenSnapshot = std::function<std::shared_ptr<SnapshotHold>()>;

struct CopyPlan {
  std::string name;
  /// With the copies that may be read.
  ArrayRecord source;
  ArrayRecord result;
  /// Those of its copies that are new.
  DeviceMask fresh;
  OpenSnapshot snapshot;

  /// What is yet to be read.
  [[nodiscard]] std::uint64_t bytes() const {
    return fresh && !result.is_small() ? source.bytes : 0;
  }
};

/// It borrows its Writer.
class CopyMaker {
 public:
  explicit CopyMaker(const Writer& writer) : writer_(writer) {}

  /// Takes the space. Empty if the array has the right copies. Before it drops a durable one and
  /// makes none, it verifies that one of the others is whole.
  [[nodiscard]] std::optional<CopyPlan> plan(const std::string& name, const ArrayRecord& array,
                                             const CopyWish& wish,
                                             const OpenSnapshot& snapshot = nullptr);
  /// The same for new copies of another capacity, in blocks of their own.
  [[nodiscard]] CopyPlan plan_anew(const std::string& name, const ArrayRecord& array,
                                   std::uint64_t capacity, const CopyWish& wish) const;
  /// Gives one that has no place yet, and nothing to copy, its places.
  void lay_out(ArrayRecord& array, const CopyWish& wish) const { arrange(array, wish); }
  /// Writes the fresh copies. Throws UnreadableArray if no copy can be read whole.
  void carry_out(CopyPlan& plan, const CountBytes& count = {}) const;
  /// Before the commit.
  void finish();

 private:
  /// Drops and lays out copies, and returns the new ones.
  DeviceMask arrange(ArrayRecord& array, const CopyWish& wish) const;
  /// False if there is no room, and there need not be.
  bool add_copy_on(unsigned device, ArrayRecord& array, const CopyWish& wish) const;
  [[nodiscard]] std::optional<CopyPlan> plan_small(CopyPlan plan, CopyWish wish);
  [[nodiscard]] std::optional<CopyPlan> move_small(CopyPlan plan, const CopyWish& wish);
  [[nodiscard]] StoredArray open_source(const CopyPlan& plan, DeviceMask devices) const;
  [[nodiscard]] bool has_whole_copy(const CopyPlan& plan, DeviceMask devices);

  const Writer& writer_;
  std::set<std::pair<std::uint64_t, std::uint64_t>> verified_;  // data offsets and revisions
  std::map<std::pair<DeviceMask, DeviceMask>, SmallArrayWriter> small_arrays_;
};

/// A new object takes over the DeviceChoice of the one that it replaces. Then each array that is
/// new gets the copies that its object should have.
void copy_new_arrays(const Writer& writer, const Catalog& last, CatalogEdit& edit);

/// For a log, which is read in place of any copy of the arrays on these devices.
void copy_redo_log(const Writer& writer, ArrayRecord& log, DeviceMask devices);

}  // namespace pmgpu::detail
