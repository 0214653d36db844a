#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "store/arrays/stored_array.hpp"

namespace pmgpu::detail {

using OpenStore = std::function<std::shared_ptr<Store>()>;

/// One commit of a namespace that may have a writer, in a snapshot.
class CopySource {
 public:
  /// `open` gives a reader of the newest commit each time. With no name the snapshot is a passing
  /// one.
  CopySource(const OpenStore& open, const std::optional<std::string>& snapshot);

  [[nodiscard]] const std::shared_ptr<Store>& store() const { return store_; }
  [[nodiscard]] const Catalog& catalog() const { return *catalog_; }
  /// Throws UnreadableArray unless it has a committed state, and the medium has all of that.
  [[nodiscard]] StoredArray array(const std::string& name, const std::string& member) const;

 private:
  /// False if one has ended meanwhile, which takes a newer commit.
  bool wait_for_edits();

  std::shared_ptr<Store> store_;
  std::shared_ptr<const Catalog> catalog_;
  std::map<std::uint64_t, ReadHold> holds_;  // which keep a next edit from beginning
  std::set<std::uint64_t> edited_;
};

}  // namespace pmgpu::detail
