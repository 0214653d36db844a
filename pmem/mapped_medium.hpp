#pragma once

#include <memory>

#include "base/medium/medium.hpp"
#include "base/os/file.hpp"
#include "pmem/probe.hpp"

namespace pmgpu::detail {

/// A `memory`, `fsdax` or `devdax` medium: written by CPU stores, made durable by cache flushes.
std::unique_ptr<Medium> make_mapped_medium(File file, Mode mode, const MappedTarget& target);

}  // namespace pmgpu::detail
