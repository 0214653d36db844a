#include "base/checksum/checksum.hpp"

#include <immintrin.h>
#include <isa-l/crc.h>

#include <algorithm>
#include <array>

#include "base/checksum/checksum_lanes.hpp"
#include "base/sizes.hpp"
#include "base/threads/parallel.hpp"

namespace pmgpu::detail {
namespace {

/// ISA-L leaves the upper halves of the vector registers in use, which on Intel's CPUs slows the
/// SSE code that follows, up to threefold.
[[gnu::target("avx")]] void clear_upper_halves() { _mm256_zeroupper(); }

void prefetch_block(const std::byte* block) {
  constexpr std::uint64_t kLineBytes = 64;
  for (std::uint64_t at = 0; at < kBlockBytes; at += kLineBytes)
    __builtin_prefetch(block + at, 0, 2);
}

constexpr auto kPowersOfAByte = [] {
  std::array<std::uint32_t, kBlockBytes + 1> powers{};
  std::uint32_t power = 0x80000000U;
  for (std::uint32_t& each : powers) {
    each = power;
    for (unsigned bit = 0; bit < 8; ++bit) power = lanes::times_x(power);
  }
  return powers;
}();

/// Integer products of every fourth bit, whose carries stay in the gaps. It takes an eighth of the
/// instructions of a loop over the bits.
std::uint64_t carryless_product(std::uint32_t left, std::uint32_t right) {
  constexpr std::uint64_t kEveryFourth = 0x1111111111111111U;
  std::uint64_t product = 0;
  for (unsigned phase = 0; phase < 4; ++phase) {
    std::uint64_t sum = 0;
    for (unsigned i = 0; i < 4; ++i)
      sum ^= (left & (kEveryFourth << i)) * (right & (kEveryFourth << ((phase - i) % 4)));
    product |= sum & (kEveryFourth << phase);
  }
  return product;
}

}  // namespace

std::uint32_t crc32c(std::span<const std::byte> bytes, std::uint32_t before) {
  std::uint32_t state = ~before;
  while (!bytes.empty()) {
    // ISA-L takes an int length, and a pointer to non-const that it only reads.
    const std::size_t count = std::min<std::size_t>(bytes.size(), 1_GiB);
    auto* data = reinterpret_cast<unsigned char*>(const_cast<std::byte*>(bytes.data()));
    state = crc32_iscsi(data, static_cast<int>(count), state);
    bytes = bytes.subspan(count);
  }
  if (__builtin_cpu_supports("avx")) clear_upper_halves();
  return ~state;
}

std::uint32_t crc32c_change(std::span<const std::byte> before, std::span<const std::byte> after,
                            std::uint64_t bytes_behind) {
  // A CRC is linear, and each byte behind the difference multiplies its share by x^8.
  const std::uint64_t product =
      carryless_product(crc32c(before) ^ crc32c(after), kPowersOfAByte.at(bytes_behind)) << 1U;
  // The low half has the terms from x^32 up, whose remainder is their CRC without the inversions.
  return static_cast<std::uint32_t>(product >> 32U) ^
         ~crc32c(std::as_bytes(std::span(&product, 1)).first(4), ~0U);
}

void checksum_blocks(std::span<const std::byte> bytes, std::span<std::uint32_t> sums) {
  // So many come from memory, and the CPU's own prefetching stops at the end of each page.
  const bool is_cold = bytes.size() >= 64_MiB;
  parallel_for(bytes.size(), 1_MiB, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t at = begin; at < end; at += kBlockBytes) {
      if (is_cold && at + (2 * kBlockBytes) <= end) prefetch_block(&bytes[at + kBlockBytes]);
      sums[at / kBlockBytes] = crc32c(bytes.subspan(at, std::min(kBlockBytes, end - at)));
    }
  });
}

}  // namespace pmgpu::detail
