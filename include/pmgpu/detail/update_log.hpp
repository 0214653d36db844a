#pragma once

// Where kernels put a batch's updates to one array. Not part of the API.

#include <cstddef>
#include <cstdint>

#include <pmgpu/detail/host_device.hpp>

namespace pmgpu::detail {

/// All zeros in an empty log.
struct UpdateTally {
  std::uint64_t asked = 0;  ///< it goes on past the capacity, to tell how much was needed
  std::uint64_t out_of_range = 0;
  std::uint64_t wrong_index = 0;  ///< one of those
};

/// Indices and values lie apart, so that the appends of a warp coalesce.
struct UpdateLog {
  UpdateTally* tally = nullptr;
  std::uint64_t* indices = nullptr;
  std::byte* values = nullptr;
  std::uint64_t capacity = 0;
  std::uint64_t unit_bytes = 0;
  std::uint64_t units = 0;  ///< in the array

  /// Where the value goes; null if the batch can no longer be committed.
  PMGPU_CALLS_MACHINE
  template <class Machine>
  [[nodiscard]] PMGPU_HOST_DEVICE std::byte* append(std::uint64_t index) const {
    if (index >= units) {
      if (Machine::add(tally->out_of_range, 1) == 0) tally->wrong_index = index;
      return nullptr;
    }
    const std::uint64_t position = Machine::add(tally->asked, 1);
    if (position >= capacity) return nullptr;
    indices[position] = index;
    return values + (position * unit_bytes);
  }
};

}  // namespace pmgpu::detail
