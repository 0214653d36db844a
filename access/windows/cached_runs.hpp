#pragma once

#include <memory>
#include <string>
#include <vector>

#include "access/processor/cached_memory.hpp"
#include "access/transfer/read_plan.hpp"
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
                                                        const std::vector<Wanted>& wanted,
                                                        std::uint64_t beside = 0);

  /// By which copies are made.
  [[nodiscard]] const PathChoice& path() const { return path_; }
  /// In the order in which they were wanted.
  [[nodiscard]] const std::vector<Placed>& placed() const { return placed_; }

 private:
  using Deliveries = std::vector<std::vector<Delivery>>;  // for each array

  /// False if one is being changed.
  bool hold(const std::vector<Array>& arrays);
  /// True if it has added memory that `deliveries` are to fill.
  bool place(Processor& processor, const Array& owner, const Wanted& wanted,
             Deliveries& deliveries);

  std::vector<std::shared_ptr<const StoredArray>> arrays_;
  std::vector<ArrayUses::Token> uses_;
  std::vector<CachedMemory> memories_;
  std::vector<Placed> placed_;
  PathChoice path_;
};

}  // namespace pmgpu::detail
