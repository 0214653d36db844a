#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "store/arrays/stored_array.hpp"
#include "store/upkeep/check_times.hpp"

namespace pmgpu::detail {

/// What the parts of one check share.
struct CheckRun {
  std::shared_ptr<Store> store;
  /// Null unless it is to repair.
  const Writer* repairer;
  CheckTimes& times;
  CheckReport& report;
};

/// When the part of it that has waited longest last passed, as CheckTimes has it.
[[nodiscard]] std::int64_t oldest_check_of(const ArrayRecord& array, const CheckTimes& times);

enum class Soundness : std::uint8_t {
  readable,
  /// It is too, but has a bad block that takes no write.
  must_move,
  damaged,
};

/// Checks the parts of a live array that are due. `count` is told of all.
Soundness check_array(const CheckRun& run, const ArrayKey& key, const Array& array,
                      const std::function<void(std::uint64_t bytes)>& count);

}  // namespace pmgpu::detail
