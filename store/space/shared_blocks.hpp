#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "store/format/records.hpp"

namespace pmgpu::detail {

/// Which small arrays lie in which block.
class SharedBlocks {
 public:
  /// Both ignore an object that is null or no small array.
  void add(const ObjectRecord* object);
  void remove(const ObjectRecord* object);

  /// The offsets of those that are at most half full.
  [[nodiscard]] const std::set<std::uint64_t>& sparse() const { return sparse_; }
  [[nodiscard]] const std::vector<std::uint64_t>& ids_in(std::uint64_t block) const {
    return blocks_.at(block).ids;
  }

 private:
  struct Block {
    std::uint64_t bytes = 0;
    std::vector<std::uint64_t> ids;
  };
  void classify(std::uint64_t offset, const Block& block);

  std::map<std::uint64_t, Block> blocks_;
  std::set<std::uint64_t> sparse_;
};

}  // namespace pmgpu::detail
