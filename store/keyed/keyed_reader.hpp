#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "base/threads/owned_mutex.hpp"
#include "store/keyed/found_values.hpp"
#include "store/keyed/key_index.hpp"
#include "store/logs/log_viewer.hpp"
#include "store/logs/slab_reader.hpp"

namespace pmgpu::detail {

/// Reads a keyed store as it is at each call. Any thread may call it.
class KeyedReader {
 public:
  KeyedReader(const std::shared_ptr<Store>& store, const LogKey& key, Budget budget);

  /// The newest state and its index, which no other thread uses while `lock` is held. A Writer is
  /// taken before it.
  struct Look {
    std::unique_lock<OwnedMutex> lock;
    LogView view;
    KeyedVersion version;
    KeyIndex& index;
  };
  [[nodiscard]] Look look();

  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] KeyedSettings settings();
  /// Throws for one that is too long.
  [[nodiscard]] Hash128 hash(std::string_view key) const;
  [[nodiscard]] std::vector<std::string> keys(std::string_view prefix);
  /// With targets that are yet to be filled.
  [[nodiscard]] FoundValues find_values(std::span<const std::string_view> keys,
                                        const KeyedStore::Allocate& allocate);

 private:
  const std::shared_ptr<Store> store_;
  const std::string name_;
  const std::string id_;
  LogViewer viewer_;
  const KeyedSettings first_settings_;  // their seed stays

  OwnedMutex mutex_;  // guards the rest
  SlabReader slab_;
  KeyIndex index_;
};

}  // namespace pmgpu::detail
