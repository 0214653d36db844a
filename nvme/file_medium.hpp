#pragma once

#include <memory>

#include "base/file.hpp"
#include "base/medium.hpp"

namespace pmgpu::detail {

/// A file on a disk: explicit writes, made durable by fdatasync.
std::unique_ptr<Medium> make_file_medium(File file, Mode mode);

}  // namespace pmgpu::detail
