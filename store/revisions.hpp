#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "store/snapshot.hpp"

namespace pmgpu::detail {

/// Which arrays have been changed in place, as of now and not of a snapshot. A commit announces
/// each change before its first byte, so a read that finds no news afterwards saw none of it. Any
/// thread may call it.
class Revisions {
 public:
  Revisions(Medium& medium, Mode mode) : medium_(medium), mode_(mode) {}

  void learn(const Snapshot& snapshot);
  void learn(const Catalog& catalog);

  /// 0 if the array was never changed. A reader looks at the medium.
  [[nodiscard]] std::uint64_t newest(std::uint64_t id);
  /// Empty in a reader, and for an array that was never changed.
  [[nodiscard]] std::optional<InPlace> as_written(std::uint64_t id) const;

 private:
  using Header = std::array<std::byte, sizeof(Superblock)>;
  void catch_up();

  Medium& medium_;
  const Mode mode_;
  std::mutex catching_up_;
  mutable std::mutex mutex_;  // guards the rest
  Header seen_{};             // of superblock 0, which a commit writes first
  std::map<std::uint64_t, InPlace> changed_;
};

/// What `next` must remember, so that a reader learns of a change even after the array is removed.
std::vector<RemovedArray> removed_but_still_read(const Catalog& last, const Catalog& next,
                                                 const RangeLocks& locks);

}  // namespace pmgpu::detail
