#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "access/processor/processor.hpp"
#include "base/medium/medium.hpp"

namespace pmgpu::detail {

/// For a buffer in which a request that was given up could still land.
void keep_for_good(const Address& buffer);

/// A buffer that blocks pass through between a medium and a processor, for one thread at a time.
/// Extents are whole blocks of the medium. Failures of the medium are IoError.
class StagingBuffer {
 public:
  StagingBuffer(Address buffer, std::unique_ptr<Copier> copier)
      : buffer_(std::move(buffer)), copier_(std::move(copier)) {}
  StagingBuffer(const StagingBuffer&) = delete;
  StagingBuffer& operator=(const StagingBuffer&) = delete;
  virtual ~StagingBuffer() = default;

  /// As the processor sees it.
  [[nodiscard]] std::byte* buffer() const { return buffer_.get(); }
  /// Null unless it lies in host memory.
  [[nodiscard]] virtual std::byte* on_host() const { return nullptr; }
  [[nodiscard]] Copier& copier() const { return *copier_; }

  /// Reads the extents into the buffer, back to back, and sums each block unless `sums` is empty.
  virtual IoTally load(Medium& medium, std::span<const Extent> extents,
                       std::span<std::uint32_t> sums) = 0;
  /// Writes the start of the buffer, and sums each block.
  virtual IoTally store(Medium& medium, Extent extent, std::span<std::uint32_t> sums) = 0;
  /// Whether a failure has left it refusing all further work.
  [[nodiscard]] virtual bool is_spoilt() const { return false; }

 protected:
  void keep_buffer_for_good() const { keep_for_good(buffer_); }

 private:
  Address buffer_;
  std::unique_ptr<Copier> copier_;
};

struct StagingBuffers {
  std::uint64_t bytes_each = 0;
  std::vector<std::unique_ptr<StagingBuffer>> all;
  /// Whether they share one stream, and each thread has two. It then fills one while the other is
  /// copied, which also drives that from its core's own cache, where a GPU reads at half the speed.
  bool are_paired = false;
};

/// In pinned host memory on the processor's NUMA node, within the host budget.
StagingBuffers make_staged_buffers(Processor& processor, Feed feed);

inline constexpr std::uint64_t kLargestStagingBuffer = 8_MiB;

/// How much of a transfer one buffer takes at a time, so that a short one is also shared.
std::uint64_t step_bytes(std::uint64_t total, std::uint64_t buffer_bytes);

struct PoolShape {
  unsigned count = 0;
  std::uint64_t bytes_each = 0;
};

/// Enough buffers to keep a drive or the link busy, in an eighth of `budget`, or else in the least
/// that works.
PoolShape shape_pool(const Budget& budget, std::uint64_t unit, Feed feed = Feed::disk);

}  // namespace pmgpu::detail
