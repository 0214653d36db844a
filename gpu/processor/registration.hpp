#pragma once

#include <cstdint>
#include <memory>

#include "access/processor/processor.hpp"
#include "base/os/mapping.hpp"

namespace pmgpu::detail {

/// The driver refuses to register more than the machine's RAM, or 512 GiB, in one call. Chunks are
/// as large as is safe, because cudaMemcpy does not cross from one into the next.
std::uint64_t default_chunk_bytes();

/// While it is set, every GPU counts as one that cannot pin memory read-only.
inline constexpr const char* kNoReadOnlyPinningVariable = "PMGPU_TEST_NO_READ_ONLY_PINNING";

/// Registers `mapping` with CUDA, or joins its registration in the process-wide table, and returns
/// its address on `device`. Throws Errc::path_unavailable if the driver refuses, or
/// NoReadOnlyPinning. Letting go of the address waits for the device.
Address register_mapping(const std::shared_ptr<Mapping>& mapping, int device,
                         std::uint64_t chunk_bytes = default_chunk_bytes());

}  // namespace pmgpu::detail
