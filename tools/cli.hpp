#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "formats/dispatcher.hpp"

namespace pmgpu::detail {

inline constexpr int kExitDone = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;
inline constexpr int kExitDamaged = 3;

/// The `pmgpu` program. `words` excludes its own name. Returns the exit status.
int run_cli(const std::vector<std::string>& words, std::ostream& out, std::ostream& err,
            const ColumnarFormats& columnar = {});

}  // namespace pmgpu::detail
