#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "store/arrays/trust.hpp"

namespace pmgpu::detail {

/// How much of a slab is durable.
struct alignas(8) SlabEnd {
  std::uint32_t bytes = 0;
  std::uint32_t records = 0;
};

struct OpenSlab {
  const std::uint64_t first;  ///< the number of its first record
  const Trust::Time opened;
  /// Held while a frame is written, and while the slab is settled. A Writer is taken before it.
  std::mutex writing;
  bool is_settled = false;
  std::atomic<SlabEnd> end;
};

/// The slabs that this handle has opened, by array id. No other takes appends, since one that a
/// crash has left may hold part of a frame. Any thread may call it.
class OpenSlabs {
 public:
  /// Null if it is not among them.
  [[nodiscard]] std::shared_ptr<OpenSlab> find(std::uint64_t id) const {
    const std::scoped_lock guard(mutex_);
    const auto found = slabs_.find(id);
    return found != slabs_.end() ? found->second : nullptr;
  }
  void add(std::uint64_t id, std::shared_ptr<OpenSlab> slab) {
    const std::scoped_lock guard(mutex_);
    slabs_.emplace(id, std::move(slab));
  }
  void remove(std::uint64_t id) {
    const std::scoped_lock guard(mutex_);
    slabs_.erase(id);
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::uint64_t, std::shared_ptr<OpenSlab>> slabs_;
};

}  // namespace pmgpu::detail
