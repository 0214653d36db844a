#pragma once

// Large copies between a GPU and pageable memory. The driver would make them on one thread, page
// faults included, where a buffer pool has many.

#include <cstddef>
#include <span>

#include "access/processor/processor.hpp"

namespace pmgpu::detail {

/// Less is copied before a pool is set up.
inline constexpr std::uint64_t kLeastStaged = 32_MiB;

[[nodiscard]] bool repays_staging(const Processor& processor, std::span<const std::byte> on_host);

/// As Processor::upload and Processor::download.
void upload_staged(Processor& processor, void* target, std::span<const std::byte> source);
void download_staged(Processor& processor, const void* source, std::span<std::byte> target);

}  // namespace pmgpu::detail
