#pragma once

#include <memory>
#include <string>
#include <vector>

#include "access/processor/cached_memory.hpp"
#include "access/windows/windows.hpp"
#include "store/sharing/array_uses.hpp"

namespace pmgpu::detail {

/// Runs of arrays as copies in a GPU's memory, in place of a WindowReader. The context keeps each
/// copy, which then serves any call whose runs lie within it. Like maps, they hold off changes.
class CachedRuns {
 public:
  /// One copy, such as that of a column. Its runs are whole blocks.
  struct Wanted {
    std::string kind;
    ArrayRuns runs;
  };

  /// Whether these options let a processor make any. A path that is named is read in place. So is
  /// all under a named host budget, of which the buffers for copying would keep a part.
  [[nodiscard]] static bool may_serve(const Processor& processor);
  /// Null unless all fit the cache and a quarter of the budget. The processor outlives it.
  [[nodiscard]] static std::unique_ptr<CachedRuns> make(Processor& processor,
                                                        const std::vector<Array>& arrays,
                                                        const std::vector<Wanted>& wanted);

  /// By which copies are made.
  [[nodiscard]] const PathChoice& path() const { return path_; }
  /// In the order in which they were wanted.
  [[nodiscard]] const std::vector<Placed>& placed() const { return placed_; }

 private:
  /// False if one is being changed.
  bool hold(const std::vector<Array>& arrays);
  void place(Processor& processor, const Array& first, const Wanted& wanted,
             const std::vector<ArrayReader>& readers);

  std::vector<std::shared_ptr<const StoredArray>> arrays_;
  std::vector<ArrayUses::Token> uses_;
  std::vector<CachedMemory> memories_;
  std::vector<Placed> placed_;
  PathChoice path_;
};

}  // namespace pmgpu::detail
