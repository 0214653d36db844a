#pragma once

// The fields of a catalog's entries for snapshots. Each entry that has only its key is a removal.

#include <map>
#include <optional>

#include "store/format/record_codec.hpp"
#include "store/format/snapshots.hpp"

namespace pmgpu::detail {

void encode_snapshot(Encoder& out, std::uint64_t generation,
                     const std::optional<NamedSnapshot>& snapshot);
void encode_older(Encoder& out, const OlderKey& key,
                  const std::optional<std::shared_ptr<ObjectRecord>>& object);
void encode_saved(Encoder& out, SavedKey key, const SavedBlocks* blocks);

/// Decodes only the entries that still count, since others may lie past the namespace's end.
class SnapshotEntries {
 public:
  void read_snapshot(Decoder fields);
  void read_older(Decoder fields);
  void read_saved(Decoder fields);
  void apply_to(Snapshots& snapshots);

 private:
  SnapshotChanges named_;
  std::map<OlderKey, Decoder> older_;
  std::map<SavedKey, Decoder> saved_;
};

}  // namespace pmgpu::detail
