#pragma once

#include <cstddef>
#include <span>

namespace pmgpu::detail {

/// Each source has as many bytes as `target`, at any alignment. ISA-L's xor_gen would demand one,
/// and stores past the cache, which the next call would miss.
void xor_into(std::span<std::byte> target, std::span<const std::byte* const> sources);

inline void xor_into(std::span<std::byte> target, const std::byte* source) {
  xor_into(target, {&source, 1});
}

}  // namespace pmgpu::detail
