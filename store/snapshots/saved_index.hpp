#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "store/format/snapshots.hpp"

namespace pmgpu::detail {

/// For each block of the medium, one of the copies that were saved of it.
class SavedIndex {
 public:
  struct Copy {
    Extent blocks;
    std::uint64_t offset = 0;      ///< at which the copy lies
    std::uint64_t generation = 0;  ///< that saved it
  };
  enum class Known : bool { stays, is_replaced };

  void add(SavedKey key, const SavedBlocks& saved, Known known);
  /// Ascending, and cut to `extent`.
  [[nodiscard]] std::vector<Copy> find(Extent extent) const;
  /// The rest of `extent`.
  [[nodiscard]] std::vector<Extent> gaps_in(Extent extent) const;

 private:
  void erase(Extent extent);

  std::map<std::uint64_t, Copy> by_end_;  // they lie apart
};

}  // namespace pmgpu::detail
