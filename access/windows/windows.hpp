#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include <pmgpu/array.hpp>
#include <pmgpu/path.hpp>

#include "access/processor/processor.hpp"
#include "base/threads/workers.hpp"

namespace pmgpu::detail {

class ArrayReader;
class ReadMap;
class StoredArray;

/// Consecutive blocks of an array at one address of the processor. Only the wanted ones are there.
struct Window {
  const std::byte* data = nullptr;
  std::uint64_t first_block = 0;
  std::uint64_t blocks = 0;
};

/// The one way in which algorithms read arrays, so that they know no media: an array that is
/// mapped is one window, and one that is copied is many, in fixed memory. One thread at a time uses
/// it.
class WindowReader {
 public:
  /// One word for each block of the array, nonzero where the block is wanted.
  using WantedBlocks = std::function<std::span<const std::uint32_t>()>;

  /// Chooses one path for all of `arrays`, which lie in one namespace.
  WindowReader(std::shared_ptr<Processor> processor, const std::vector<Array>& arrays);
  WindowReader(const WindowReader&) = delete;
  WindowReader& operator=(const WindowReader&) = delete;
  ~WindowReader();

  [[nodiscard]] const PathChoice& path() const { return path_; }
  /// Whether the wanted blocks are read anew each time, and how many bytes have been so far.
  [[nodiscard]] bool copies() const { return maps_.empty(); }
  [[nodiscard]] std::uint64_t copied_bytes() const { return copied_bytes_; }
  /// The one window of arrays[index], unless it copies().
  [[nodiscard]] const std::byte* mapped(std::size_t index) const;

  /// Calls `use` for windows of arrays[index] that cover its wanted blocks, in address order.
  /// `wanted` is asked only if it copies(). `use` may just give work to the processor and return:
  /// the next windows are read meanwhile, and a window's memory lasts until that work is done.
  void for_each_window(std::size_t index, const WantedBlocks& wanted,
                       const std::function<void(const Window&)>& use);

 private:
  [[nodiscard]] std::uint64_t total_bytes() const;
  [[nodiscard]] bool fits_whole(Path path);
  void map_all(Path path);
  void prepare_buffers(Path path);
  std::unique_ptr<Workers::Job> fill(std::size_t index, const std::vector<Extent>& runs,
                                     std::uint64_t place, Fence free);

  std::shared_ptr<Processor> processor_;
  std::vector<std::shared_ptr<const StoredArray>> arrays_;
  PathChoice path_;
  std::vector<ReadMap> maps_;
  std::vector<ArrayReader> readers_;  // for p2p, whose buffers are in GPU memory alone
  PinnedMemory buffers_;
  std::uint64_t buffer_bytes_ = 0;
  std::uint64_t copied_bytes_ = 0;
};

}  // namespace pmgpu::detail
