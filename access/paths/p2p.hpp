#pragma once

#include <optional>
#include <string>

#include "access/paths/staging_buffer.hpp"

namespace pmgpu::detail {

/// Tries cuFile between this file and this GPU, once, and throws Errc::path_unavailable unless its
/// own counters show that the bytes went directly. With `scratch_block`, which is overwritten, the
/// proof covers writing. Returns the means, such as "cuFile, P2PDMA".
std::string prove_p2p(Processor& gpu, Medium& medium,
                      std::optional<std::uint64_t> scratch_block = {});

/// In GPU memory, within its budget. They serve the media that prove_p2p has accepted.
StagingBuffers make_p2p_buffers(Processor& gpu);

}  // namespace pmgpu::detail
