#pragma once

#include <vector>

#include "base/file.hpp"
#include "bench/io/plan.hpp"

namespace pmgpu::bench::io {

/// Whether it is a file that holds only what this command wrote there.
bool holds_pattern(const std::filesystem::path& path);

/// The plan's files, with O_DIRECT and long enough. It changes none of them unless all may be
/// written over.
std::vector<detail::File> open_files(const Plan& plan, Mode direction);

}  // namespace pmgpu::bench::io
