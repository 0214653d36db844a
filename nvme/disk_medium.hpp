#pragma once

#include <cstdint>
#include <memory>

#include "base/medium/medium.hpp"
#include "base/os/file.hpp"

namespace pmgpu::detail {

// Both take explicit writes, made durable by fdatasync.

std::unique_ptr<Medium> make_file_medium(File file, Mode mode);

std::unique_ptr<Medium> make_block_medium(File device, Mode mode, std::uint64_t size);

}  // namespace pmgpu::detail
