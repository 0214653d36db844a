#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace pmgpu::detail {

using Hash128 = std::array<std::uint64_t, 2>;

/// SipHash-2-4 of Aumasson and Bernstein, with 128 bits of output. Without the key, nobody can
/// choose inputs that collide.
Hash128 siphash(Hash128 key, std::span<const std::byte> bytes);

}  // namespace pmgpu::detail
