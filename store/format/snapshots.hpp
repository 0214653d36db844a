#pragma once

// What a catalog keeps for snapshots: only what has changed since each.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/persistent_map.hpp"
#include "store/format/records.hpp"

namespace pmgpu::detail {

struct NamedSnapshot {
  std::string name;
  std::uint64_t time = 0;  ///< in seconds since 1970
};

/// The generation of a snapshot, and the name of an object.
using OlderKey = std::pair<std::uint64_t, std::string>;

/// Saved blocks serve the generations from `first` up to, but without, that of their commit.
struct SavedKey {
  std::uint64_t generation = 0;
  std::uint64_t first = 0;
  unsigned device = 0;  ///< of the originals

  auto operator<=>(const SavedKey&) const = default;
};

/// Copies of blocks of data and tables, made before these were changed in place.
struct SavedBlocks {
  std::vector<Extent> runs;  ///< of the medium, ascending and apart
  Extent place;              ///< of the copies, end to end
  Reservation reservation;   ///< not stored
};

/// What one commit changes in Snapshots. What is empty or null removes an entry.
struct SnapshotChanges {
  std::map<std::uint64_t, std::optional<NamedSnapshot>> named;
  std::map<OlderKey, std::optional<std::shared_ptr<ObjectRecord>>> older;
  std::map<SavedKey, std::shared_ptr<SavedBlocks>> saved;
};

/// A copy takes constant time.
class Snapshots {
 public:
  /// By generation.
  [[nodiscard]] const auto& named() const { return named_; }
  /// The objects that were changed between a snapshot and the next, as it shows them. Null is one
  /// that it lacks. It shows all others as the next does.
  [[nodiscard]] const auto& older() const { return older_; }
  [[nodiscard]] const auto& saved() const { return saved_; }

  [[nodiscard]] std::optional<std::uint64_t> find(std::string_view name) const;
  /// The oldest from `generation` on.
  [[nodiscard]] std::optional<std::uint64_t> first_from(std::uint64_t generation) const;

  /// The objects that have been changed since that snapshot, as it shows them.
  [[nodiscard]] ObjectRecords changed_since(std::uint64_t generation) const;

  /// A snapshot's older objects go with it.
  void apply(const SnapshotChanges& changes);

 private:
  void remove(std::uint64_t generation);

  PersistentMap<std::uint64_t, NamedSnapshot> named_;
  PersistentMap<std::string, std::uint64_t> generations_;
  PersistentMap<OlderKey, std::shared_ptr<ObjectRecord>> older_;
  PersistentMap<SavedKey, std::shared_ptr<SavedBlocks>> saved_;
};

}  // namespace pmgpu::detail
