#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "access/paths/path_choice.hpp"
#include "base/threads/workers.hpp"

namespace pmgpu::detail {

class ArrayReader;
class CachedRuns;
class ReadMap;
class StoredArray;

/// One is worked on, one is filled, and one keeps the drive busy between the two.
inline constexpr std::size_t kWindowBuffers = 3;
inline constexpr std::uint64_t kLargestWindow = 64_MiB;

/// What windows are copied into, in turn.
struct WindowBuffers {
  std::uint64_t bytes_each = 0;
  std::size_t count = kWindowBuffers;

  /// The largest window for which all take half of what is `left`; the caller may need the rest.
  static std::uint64_t largest(std::uint64_t left) {
    return std::min(kLargestWindow, left / (2 * kWindowBuffers));
  }
  /// Of whole blocks: as large as is `useful` if that fits, and no smaller than `least`.
  static WindowBuffers of_blocks(std::uint64_t left, std::uint64_t least, std::uint64_t useful) {
    return {
        std::max({kBlockBytes, least, std::min(useful, round_down(largest(left), kBlockBytes))})};
  }
};

/// When all that may be read is held at once, and so needs no buffers.
enum class Hold : std::uint8_t {
  in_place,    ///< if that takes no copy, and leaves as much again of the host budget
  if_it_fits,  ///< in place, or as a copy by p2p in half of the GPU's budget
  always,      ///< or it is over budget
};

/// For each of some arrays, parts of it in address order.
using ArrayRuns = std::vector<std::vector<Extent>>;

struct WindowPlan {
  /// All that may be read.
  ArrayRuns runs;
  /// Given what is left of the budget that they come from.
  std::function<WindowBuffers(std::uint64_t left)> buffers;
  Hold hold = Hold::in_place;
  Use use = Use::map;
  /// Staged windows otherwise stay in host memory, from which a kernel loads only the bytes that it
  /// needs. They are then whole blocks.
  bool stages_in_own_memory = false;
  /// If set, the runs are whole arrays. They are copied into a GPU's cache instead, where they fit
  /// that with so many more bytes, which is quicker than registering them.
  std::optional<std::uint64_t> cached_beside;
};

/// Where runs of arrays lie, as the processor sees them.
class Placed {
 public:
  /// In the order of the arrays, and then of the offsets.
  void add(std::size_t array, std::uint64_t offset, const std::byte* address) {
    runs_.push_back({{array, offset}, address});
  }
  /// Of a byte in one of the runs.
  [[nodiscard]] const std::byte* at(std::size_t array, std::uint64_t offset) const;

 private:
  using Start = std::pair<std::size_t, std::uint64_t>;
  std::vector<std::pair<Start, const std::byte*>> runs_;
};

struct WindowRequest {
  /// May just give work to the processor and return: the memory lasts until that work is done.
  std::function<void(const Placed&)> use;
  /// What to copy, unless the reader holds it. The spans are in address order, and fit one buffer.
  std::size_t array = 0;
  std::vector<Extent> spans;
  /// If there are any, only these runs within the spans are read.
  std::vector<Extent> only;
};

/// Consecutive blocks of an array at one address of the processor. Only the wanted ones are there.
struct Window {
  const std::byte* data = nullptr;
  std::uint64_t first_block = 0;
  std::uint64_t blocks = 0;
};

/// The one way in which algorithms, queries and streams read arrays, so that they know no media. It
/// holds all that they may read, or else copies each window, in fixed memory, while the processor
/// works on the one before. One thread at a time uses it.
class WindowReader {
 public:
  /// One word for each block of the array, nonzero where the block is wanted.
  using WantedBlocks = std::function<std::span<const std::uint32_t>()>;

  /// Chooses one path for all of `arrays`, one or more that lie in one namespace.
  WindowReader(std::shared_ptr<Processor> processor, const std::vector<Array>& arrays,
               const WindowPlan& plan);
  /// For whole arrays.
  WindowReader(std::shared_ptr<Processor> processor, const std::vector<Array>& arrays,
               Hold hold = Hold::if_it_fits, std::optional<std::uint64_t> cached_beside = {});
  WindowReader(const WindowReader&) = delete;
  WindowReader& operator=(const WindowReader&) = delete;
  ~WindowReader();

  [[nodiscard]] const PathChoice& path() const { return path_; }
  /// Whether windows are read anew each time, how large they may be, and how many bytes have been.
  [[nodiscard]] bool copies() const { return buffers_.bytes_each > 0; }
  [[nodiscard]] std::uint64_t window_bytes() const { return buffers_.bytes_each; }
  [[nodiscard]] std::uint64_t copied_bytes() const { return copied_bytes_; }
  [[nodiscard]] bool is_cached() const { return cached_ != nullptr; }
  /// Of a whole array, unless it copies().
  [[nodiscard]] const std::byte* mapped(std::size_t array) const {
    return copies() ? nullptr : held_.at(array, 0);
  }

  /// Serves the requests of `next` in order, until it gives none. `fence` marks the work that they
  /// have given so far, if that does not go to the processor's own queue.
  void serve(const std::function<std::optional<WindowRequest>()>& next,
             const std::function<Fence()>& fence = nullptr);
  /// Serves windows that cover the wanted blocks of a whole array: just one, unless it copies(),
  /// and only then is `wanted` asked.
  void for_each_window(std::size_t array, const WantedBlocks& wanted,
                       const std::function<void(const Window&)>& use);

 private:
  struct Filling {
    std::function<void(const Placed&)> use;
    Placed placed;
    std::unique_ptr<Workers::Job> job;
  };

  [[nodiscard]] bool holds(Hold hold, std::uint64_t bytes, Path path) const;
  bool cache_all(const std::vector<Array>& arrays, std::uint64_t beside);
  void map_all(const WindowPlan& plan, Path path);
  void allocate_buffers(const WindowPlan& plan, Path path);
  [[nodiscard]] Filling fill(WindowRequest request, std::size_t buffer, Fence free);

  std::shared_ptr<Processor> processor_;
  std::vector<std::shared_ptr<const StoredArray>> arrays_;
  PathChoice path_;

  std::vector<ReadMap> maps_;
  std::unique_ptr<CachedRuns> cached_;
  Placed held_;

  std::vector<ArrayReader> readers_;  // for buffers in the processor's own memory
  WindowBuffers buffers_;
  PinnedMemory memory_;
  std::uint64_t copied_bytes_ = 0;
};

}  // namespace pmgpu::detail
