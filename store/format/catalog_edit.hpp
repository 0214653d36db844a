#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "store/format/catalog.hpp"

namespace pmgpu::detail {

/// What one commit changes in an array's InPlace. What it leaves empty stays.
struct InPlaceEdit {
  std::optional<Extent> unsealed;
  std::optional<LogState> log;
  std::optional<EditMark> mark;
  /// The new sum of its last block.
  std::optional<std::uint32_t> last_sum;
  /// Runs of blocks that cover all bytes that may change, ascending.
  std::vector<Extent> touched;
  /// Gives only the blocks that do, where that takes long. The commit may call it.
  std::function<std::vector<Extent>()> touched_exactly;
  /// Runs of its parity that count now, and may change.
  std::vector<Extent> touched_parity;
  // Each of these records the commit's generation.
  bool revises = false;
  bool begins_edit = false;
};

/// What one commit changes. The parts take effect in this order, so each goes by the names that
/// `objects` leaves. It keeps the space of its arrays, as any copy of their records does.
struct CatalogEdit {
  /// Whole objects that are put under these names. Null removes one.
  ObjectRecords objects;
  /// They join their objects, or replace the arrays that are there.
  std::map<ArrayKey, ArrayRecord> arrays;
  /// Of plain arrays, by id.
  std::map<std::uint64_t, InPlaceEdit> in_place;
  bool retires_redo_log = false;
  std::optional<ArrayRecord> redo_log;
  /// The snapshot that its arrays come from, if any. They have had their places since then.
  std::optional<std::uint64_t> restored;
  /// It only changes where arrays lie. Otherwise the writer gives new arrays the copies that their
  /// objects, or those that they replace, should have.
  bool only_places = false;
  /// Its snapshots move with its arrays: it has their older objects, and has dated every copy.
  bool moves_snapshots = false;
  /// The writer brings it up to date with the devices that it has.
  std::optional<DeviceTable> devices;
  /// The writer names them. An array that changes in place loses its copies there.
  DeviceMask absent;
  /// The writer adds what the snapshots need of `objects` and of touched blocks.
  SnapshotChanges snapshots;
  /// Without it, a commit that stores anything marks a backup as changed.
  std::optional<BackupMark> backup;

  /// The object of `last` or of `objects` that will have this name; null if none will.
  [[nodiscard]] const ObjectRecord* find(const Catalog& last, std::string_view name) const;
  /// The plain arrays that will have these ids, with their names. Those that will not are left out.
  [[nodiscard]] std::vector<std::pair<std::string, ArrayRecord>> find(
      const Catalog& last, const std::set<std::uint64_t>& ids) const;
};

/// What a commit makes of a catalog.
struct Delta {
  Catalog catalog;
  /// Those that it has changed. Null is one that is gone.
  ObjectRecords objects;
  std::vector<RetiredArray> retired;
  SnapshotChanges snapshots;
};

/// For the commit after `last`. It takes time for what changes, and shares the rest.
Delta apply_edit(const Catalog& last, CatalogEdit edit);

}  // namespace pmgpu::detail
