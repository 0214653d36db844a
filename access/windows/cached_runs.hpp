#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "access/processor/cached_memory.hpp"
#include "access/transfer/array_reader.hpp"
#include "access/windows/windows.hpp"
#include "store/sharing/array_uses.hpp"

namespace pmgpu::detail {

/// Runs of arrays as copies in a GPU's memory, in place of maps or windows. The context keeps each
/// copy, which then serves any call whose runs lie within it. Like maps, they hold off changes.
class CachedRuns {
 public:
  /// One copy, such as that of a column. Its runs are whole blocks.
  struct Wanted {
    std::string kind;
    ArrayRuns runs;
    std::size_t owner = 0;  ///< the array with which it is kept
  };

  /// Whether these options let a processor make any. A path that is named is read in place. So is
  /// all under a named host budget, of which the buffers for copying would keep a part.
  [[nodiscard]] static bool may_serve(const Processor& processor);
  /// Null unless all fit a quarter of the budget, and the cache with `beside` more bytes. The
  /// processor outlives it.
  [[nodiscard]] static std::unique_ptr<CachedRuns> make(Processor& processor,
                                                        const std::vector<Array>& arrays,
                                                        std::vector<Wanted> wanted,
                                                        std::uint64_t beside = 0);

  /// Finds the copies that earlier calls have left, and allocates the others, once. That is not
  /// make()'s work, so that those who are prepared together still share one.
  void place();
  /// Told how many of the first arrays have arrived in all copies, and at last that all have.
  using Arrived = std::function<void(std::size_t arrays)>;
  /// Does that, and reads what the copies lack. After a failure it starts anew.
  void fill(const Arrived& arrived = [](std::size_t) {});
  /// Whether that failure of either leaves reading in place worth a try.
  [[nodiscard]] static bool is_refusal(const Error& error) {
    return error.code() == Errc::over_budget || error.code() == Errc::path_unavailable;
  }

  /// By which copies are made.
  [[nodiscard]] const PathChoice& path() const { return path_; }
  /// In the order in which they were wanted.
  [[nodiscard]] const std::vector<Placed>& placed() const { return placed_; }

 private:
  /// False if one is being changed.
  bool hold(const std::vector<Array>& arrays);
  void place(const Wanted& wanted);
  void read_missing(const Arrived& arrived) const;

  Processor* processor_ = nullptr;
  std::vector<Array> owners_;
  std::vector<Wanted> wanted_;
  bool is_placed_ = false;
  std::vector<std::shared_ptr<const StoredArray>> arrays_;
  std::vector<ArrayUses::Token> uses_;
  std::vector<CachedMemory> memories_;
  std::vector<Placed> placed_;
  PathChoice path_;
  std::vector<ArrayReader> readers_;  // for each array, as is the next
  std::vector<std::vector<Delivery>> missing_;
  std::vector<std::size_t> unfilled_;  // among the memories
};

}  // namespace pmgpu::detail
