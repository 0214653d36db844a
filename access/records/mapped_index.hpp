#pragma once

#include <functional>
#include <map>
#include <memory>

#include "access/maps/array_map.hpp"
#include "access/records/index_load.hpp"
#include "store/keyed/key_index.hpp"
#include "store/logs/log_viewer.hpp"
#include "store/logs/slab_reader.hpp"

namespace pmgpu::detail {

/// Runs all its items, in the order of the processor's work.
using RunIndexLoad = std::function<void(const IndexLoad&)>;

/// A keyed store's records, mapped for a processor, and their index in its memory. It needs no
/// index on the host. The processor outlives it, and no kernel uses it during a call.
class MappedIndex {
 public:
  /// So many first entries are left to kernels. Any stored record takes over from theirs.
  MappedIndex(Processor& processor, std::shared_ptr<Store> store, const LogKey& key,
              std::uint64_t kernels_entries, RunIndexLoad run);

  [[nodiscard]] const keyed::Table& table() const { return table_; }
  /// Brings it to the store as that is now.
  void catch_up();
  /// The keys that kernels have found since the last call.
  void take_uses(const std::function<void(const Hash128&)>& use);

 private:
  struct Part {
    std::uint64_t id = 0;      ///< of its array
    std::uint64_t offset = 0;  ///< of the copy that is mapped
    std::shared_ptr<ReadMap> map;
  };

  [[nodiscard]] Part map(const LogVersion& log, const std::string& member) const;
  /// Returns the first record of the first segment that is new to it, or else of the slab.
  std::uint64_t map_segments(const KeyedVersion& version);
  [[nodiscard]] bool can_go_on(const KeyedVersion& version, std::uint64_t from) const;
  void start_over(const KeyedVersion& version);
  void load(const KeyedVersion& version, std::uint64_t from, bool with_saved);

  Processor& processor_;
  const std::shared_ptr<Store> store_;
  const std::string name_;
  const std::uint64_t kernels_entries_;
  const RunIndexLoad run_;
  LogViewer viewer_;
  SlabReader slab_;

  std::shared_ptr<const void> pin_;
  std::map<std::uint64_t, Part> parts_;  // by their first records
  Address slab_copy_;                    // of its data, and then its places
  Address memory_;                       // of the table; null unless that is sound
  keyed::Table table_;
  std::uint64_t entry_count_ = 0;
  std::uint64_t saved_count_ = 0;
  std::uint64_t first_ = 0;  // the record whose entry follows the saved ones
  std::uint64_t end_ = 0;
  std::uint64_t rewinds_ = 0;
};

}  // namespace pmgpu::detail
