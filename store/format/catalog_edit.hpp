#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "store/format/catalog.hpp"

namespace pmgpu::detail {

/// What one commit changes in an array's InPlace. What it leaves empty stays.
struct InPlaceEdit {
  std::optional<Extent> unsealed;
  std::optional<LogState> log;
  std::optional<EditMark> mark;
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

  /// The object of `last` or of `objects` that will have this name; null if none will.
  [[nodiscard]] const ObjectRecord* find(const Catalog& last, std::string_view name) const;
};

/// What a commit makes of a catalog.
struct Delta {
  Catalog catalog;
  /// Those that it has changed. Null is one that is gone.
  ObjectRecords objects;
  std::vector<RetiredArray> retired;
};

/// For commit `generation`. It takes time for what changes, and shares the rest with `last`.
Delta apply_edit(const Catalog& last, CatalogEdit edit, std::uint64_t generation);

}  // namespace pmgpu::detail
