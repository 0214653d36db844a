#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "store/in_place/array_writes.hpp"
#include "store/upkeep/array_copy.hpp"
#include "store/upkeep/copy_source.hpp"

namespace pmgpu::detail {

/// The target of a sync, and what it has of the source's arrays. It borrows the source.
class Backup {
 public:
  /// Throws unless `target` is empty or a backup of `source`. Without `replace` also if a sync
  /// would lose what was stored there, or what is newer than the source.
  Backup(const CopySource& source, std::shared_ptr<Store> target, bool replace);

  /// Whether its records alone show that it has this object of the source, under that name.
  [[nodiscard]] bool is_up_to_date(const std::string& name, const ObjectRecord& object) const;

  /// What the backup's copy of an array lacks.
  struct Lack {
    ArrayKey copy;
    std::vector<Extent> blocks;  ///< that differ; the last may be short
    Extent rows;                 ///< the bytes behind its end

    [[nodiscard]] std::uint64_t bytes() const { return total_bytes(blocks) + rows.bytes; }
  };
  /// Empty if it has none, or a new one would serve better. Throws UnreadableArray.
  [[nodiscard]] std::optional<Lack> compare(const StoredArray& array) const;
  /// Throws UnreadableArray, with nothing added to `writes`, for damage in the new rows. The blocks
  /// have been verified once.
  void add_writes(const StoredArray& array, const Lack& lack, ArrayWrites& writes,
                  const CountBytes& count) const;

  /// Whether the source has come from the commit that was last copied, and the backup is as that
  /// left it. Otherwise, and with `replace`, ids and revisions prove nothing.
  [[nodiscard]] bool is_ancestor() const { return is_ancestor_; }
  /// The name under which it has an earlier state of this object, if it does.
  [[nodiscard]] std::optional<std::string> name_of(const std::string& name,
                                                   const ObjectRecord& object) const;

 private:
  [[nodiscard]] std::vector<Extent> suspects(const ArrayRecord& array,
                                             const ArrayRecord& copy) const;

  std::shared_ptr<Store> target_;
  std::shared_ptr<const Catalog> catalog_;
  bool is_ancestor_ = false;
  std::map<std::uint64_t, ArrayKey> copies_;  // by the source's ids, unless up to date
};

/// In their kinds, members, attributes and marks too.
bool is_alike(const ObjectRecord& one, const ObjectRecord& other,
              bool (*have_same_bytes)(const ArrayRecord&, const ArrayRecord&));

/// For a target that gets all of `source`.
BackupMark mark_of(const CopySource& source);

}  // namespace pmgpu::detail
