#pragma once

#include <memory>
#include <span>
#include <vector>

#include "store/commit/draft_array.hpp"
#include "store/in_place/log_index.hpp"

namespace pmgpu::detail {

/// A redo log that is being written, and that no commit names yet. Only its last few blocks are in
/// memory. One thread at a time appends; while none does, any may read.
class DraftLog {
 public:
  /// Where a section's parts lie.
  struct Places {
    std::uint64_t indices_at;
    std::uint64_t values_at;
  };

  explicit DraftLog(std::shared_ptr<Store> store) : store_(std::move(store)) {}

  /// For the space that it takes from now on.
  void prefer(DeviceMask devices) { preferred_ |= devices; }
  /// Takes the space for so many more bytes now, which saves moving the log as it grows.
  void reserve(std::uint64_t more);
  Places append(std::uint64_t array_id, LogTarget target, const Patches& patches);
  void read(std::uint64_t offset, std::span<std::byte> out) const;
  /// Writes out the rest, and returns the record that now owns the space.
  [[nodiscard]] ArrayRecord seal();

  /// What append() adds for these.
  static std::uint64_t bytes_of(const Patches& patches);

 private:
  [[nodiscard]] std::uint64_t size() const { return stored_bytes_ + tail_.size(); }
  void append(std::span<const std::byte> bytes);
  void store(std::span<const std::byte> bytes);
  void grow(std::uint64_t least, std::uint64_t ample);

  std::shared_ptr<Store> store_;
  DeviceMask preferred_;
  std::unique_ptr<DraftArray> stored_;
  std::uint64_t stored_bytes_ = 0;  // whole blocks, until it is sealed
  std::vector<std::byte> tail_;
};

/// What messages call a log.
inline constexpr std::string_view kLogName = "redo log";

}  // namespace pmgpu::detail
