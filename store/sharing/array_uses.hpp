#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/os/range_locks.hpp"

namespace pmgpu::detail {

class ArrayEdit;

/// Keeps read maps of an array and changes in place apart, in this process and across processes: a
/// map that is a copy would go stale, and one that is not would stop being what was verified. Any
/// thread may call it. It outlives its tokens.
class ArrayUses {
 public:
  using Token = std::shared_ptr<const void>;

  struct MapUse {
    Token token;
    /// The open edit, if any. The map must then show that edit's own memory.
    std::shared_ptr<ArrayEdit> edit;
  };

  ArrayUses(const RangeLocks& locks, Mode mode) : locks_(locks), mode_(mode) {}

  /// Both throw Errc::busy, naming the array, while the other kind of use lasts.
  [[nodiscard]] MapUse begin_map(const std::string& name, std::uint64_t id);
  [[nodiscard]] Token begin_change(const std::string& name, std::uint64_t id);

  /// The caller holds a change. Null ends the edit.
  void set_edit(std::uint64_t id, const std::shared_ptr<ArrayEdit>& edit);
  [[nodiscard]] std::shared_ptr<ArrayEdit> edit_of(std::uint64_t id) const;

 private:
  struct Uses {
    std::list<bool> maps;  // true for one that shows the open edit
    unsigned changes = 0;
    std::weak_ptr<ArrayEdit> edit;
  };
  void forget_if_unused(std::uint64_t id);

  const RangeLocks& locks_;
  const Mode mode_;
  mutable std::mutex mutex_;  // guards the rest
  std::map<std::uint64_t, Uses> arrays_;
};

}  // namespace pmgpu::detail
