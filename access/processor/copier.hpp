#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "base/copy.hpp"
#include "base/sizes.hpp"

namespace pmgpu::detail {

/// A stream of a processor's that runs beside its other work, for one thread at a time.
class Copier {
 public:
  /// The most that one call takes.
  static constexpr std::size_t kMostCopies = 1024;
  static constexpr std::size_t kMostSums = 2048;

  Copier() = default;
  Copier(const Copier&) = delete;
  Copier& operator=(const Copier&) = delete;
  virtual ~Copier() = default;

  /// These return once all that is on the stream is done. Addresses are the processor's.
  void copy(std::span<const Copy> copies) {
    start_copy(copies);
    finish_copy();
  }
  virtual void download(const std::byte* source, std::span<std::byte> target) = 0;
  virtual void upload(std::span<const std::byte> source, std::byte* target) = 0;
  /// Makes the first row of `blocks`, which is as long as `row`, the exclusive or of all its rows,
  /// and downloads it. The last may be short.
  virtual void fold(std::span<std::byte> blocks, std::span<std::byte> row) = 0;
  /// Of whole blocks.
  virtual void checksum(const std::byte* blocks, std::span<std::uint32_t> sums) = 0;
  void wait() { checksum(nullptr, {}); }

  /// The two halves of copy(). The second waits only for this copier's last start, if any.
  virtual void start_copy(std::span<const Copy> copies) = 0;
  virtual void finish_copy() {}

  /// One end lies `offset` bytes into a map. A copy must not cross from one chunk of its
  /// registration into the next.
  void copy_with_map(const Copy& whole, std::uint64_t offset) {
    for (std::uint64_t done = 0; done < whole.bytes;) {
      const std::uint64_t bytes = std::min(whole.bytes - done, 1_GiB - ((offset + done) % 1_GiB));
      const Copy part{whole.source + done, whole.target + done, bytes};
      copy({&part, 1});
      done += bytes;
    }
  }

  /// For a library that queues work itself: the CUDA stream, and a guard that keeps its context
  /// current on this thread.
  [[nodiscard]] virtual void* stream() const { return nullptr; }
  [[nodiscard]] virtual std::shared_ptr<void> enter() const { return nullptr; }
};

}  // namespace pmgpu::detail
