#pragma once

#include <cstdint>

namespace pmgpu::inline literals {

constexpr std::uint64_t operator""_KiB(unsigned long long count) { return count << 10U; }
constexpr std::uint64_t operator""_MiB(unsigned long long count) { return count << 20U; }
constexpr std::uint64_t operator""_GiB(unsigned long long count) { return count << 30U; }

}  // namespace pmgpu::inline literals
