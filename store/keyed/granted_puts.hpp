#pragma once

#include <atomic>
#include <memory>

#include "store/keyed/open_keyed_store.hpp"

namespace pmgpu::detail {

/// Changes for which room is made beforehand, so that none is refused, and they go at the speed of
/// the medium, past the host's index.
class GrantedPuts {
 public:
  explicit GrantedPuts(std::shared_ptr<OpenKeyedStore> open)
      : open_(std::move(open)),
        writer_(open_->store, open_->key, [this](auto&&...) { return longest_slab_.load(); }) {}

  /// For records that each take one cell or more. Returns how many of those cells the store takes.
  /// Other puts leave that room free until release().
  std::uint64_t grant(std::uint64_t cells, std::uint64_t cell_bytes);
  void release() { grant_.reset(); }
  [[nodiscard]] LogWriter& writer() { return writer_; }

 private:
  const std::shared_ptr<OpenKeyedStore> open_;
  std::shared_ptr<void> grant_;
  std::atomic<std::uint64_t> longest_slab_{0};
  LogWriter writer_;
};

}  // namespace pmgpu::detail
