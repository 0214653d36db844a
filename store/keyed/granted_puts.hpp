#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "store/keyed/open_keyed_store.hpp"

namespace pmgpu::detail {

/// Changes for which room is made beforehand, so that they go at the speed of the medium, past the
/// host's index. Its two calls do not overlap.
class GrantedPuts {
 public:
  explicit GrantedPuts(std::shared_ptr<OpenKeyedStore> open);

  /// For records that each take one cell or more. Returns how many of those cells the store takes.
  std::uint64_t grant(std::uint64_t cells, std::uint64_t cell_bytes);
  /// Throws Errc::no_space if others have taken the room since.
  void append(std::span<const NewRecord> records);

 private:
  const std::shared_ptr<OpenKeyedStore> open_;
  LogWriter writer_;
  std::atomic<std::uint64_t> longest_slab_{0};
  std::atomic<std::uint64_t> next_{0};  // the next record's number, unless others have appended
  std::atomic<bool> is_alone_{true};
};

}  // namespace pmgpu::detail
