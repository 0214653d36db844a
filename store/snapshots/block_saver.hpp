#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "store/devices/device_set.hpp"
#include "store/format/catalog_edit.hpp"
#include "store/snapshots/saved_index.hpp"

namespace pmgpu::detail {

class Writer;

/// The writer's side of snapshots: it saves the blocks that they need before these change in place,
/// and drops them afterwards. It is called under a Writer, and borrows its devices.
class BlockSaver {
 public:
  explicit BlockSaver(const DeviceSet& devices) : devices_(devices) {}

  /// Copies what `edit` touches, and adds the copies to it. A reader that locks a generation after
  /// this waits for the commit.
  void save(const Writer& writer, const Catalog& last, CatalogEdit& edit);
  /// The saved blocks that serve nobody. Their snapshots are gone from both superblocks, so no new
  /// reader can come for them.
  [[nodiscard]] std::vector<SavedKey> find_unneeded(const Snapshots& snapshots);
  /// Of what a commit has changed, and on opening.
  void learn(const Snapshots& snapshots, const SnapshotChanges& changes = {});
  /// So that the next learn() starts over, when snapshots have come to places with a past.
  void forget();

 private:
  struct Need {
    std::vector<Extent> blocks;
    /// Each copy of a mirror must serve a snapshot alone, so its blocks may not overflow.
    bool stays_on_device = false;
  };
  using Needs = std::map<SavedKey, Need>;

  /// Of one copy of an array.
  void find_needs(const Catalog& last, const ArrayRecord& array, bool is_mirrored,
                  const InPlaceEdit& change, Needs& needs) const;
  [[nodiscard]] std::shared_ptr<SavedBlocks> copy(const Writer& writer, Need need) const;

  const DeviceSet& devices_;
  SavedIndex latest_;
  std::uint64_t learnt_ = 0;  // the last generation in `latest_`
  std::vector<SavedKey> unjudged_;
  /// Those that no named snapshot needs, by a generation that a reader was found to have locked.
  std::map<std::uint64_t, std::vector<SavedKey>> by_lock_;
};

}  // namespace pmgpu::detail
