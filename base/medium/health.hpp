#pragma once

// What persistent memory reports about itself.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/sizes.hpp"

namespace pmgpu::detail {

/// What the hardware has lost. A load from it would raise SIGBUS.
struct BadBlocks {
  /// Whole blocks of the medium, ascending.
  std::vector<Extent> runs;
  /// The hardware has some, and it cannot be told whether they lie in the medium.
  bool some_are_hidden = false;
  /// The kernel keeps no list for this hardware, so there may be any number.
  bool unlisted = false;

  /// The first run that overlaps `extent`.
  [[nodiscard]] std::optional<Extent> first_in(Extent extent) const {
    for (const Extent run : runs) {
      if (run.overlap(extent).bytes > 0) return run;
    }
    return std::nullopt;
  }
};

/// How often the modules lost power with writes that were not yet safe.
struct ShutdownCount {
  std::string modules;
  std::uint64_t count = 0;
};

}  // namespace pmgpu::detail
