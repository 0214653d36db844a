#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace pmgpu {

/// Called now and then during long work, on the calling thread. `total` is 0 where it is unknown.
/// An exception thrown from it cancels the work.
using Progress =
    std::function<void(std::string_view stage, std::uint64_t done, std::uint64_t total)>;

}  // namespace pmgpu
