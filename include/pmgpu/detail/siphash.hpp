#pragma once

// SipHash-2-4 of Aumasson and Bernstein, with 128 bits of output. Without the key, nobody can
// choose inputs that collide. Not part of the API.

#include <cstdint>

#include <pmgpu/detail/byte_words.hpp>

namespace pmgpu::detail {

struct Hash128 {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  PMGPU_HOST_DEVICE bool operator==(const Hash128& other) const {
    return low == other.low && high == other.high;
  }
  bool operator<(const Hash128& other) const {
    return low != other.low ? low < other.low : high < other.high;
  }
};

struct SipState {
  std::uint64_t a;
  std::uint64_t b;
  std::uint64_t c;
  std::uint64_t d;

  PMGPU_HOST_DEVICE static std::uint64_t rotate(std::uint64_t word, unsigned bits) {
    return (word << bits) | (word >> (64 - bits));
  }
  PMGPU_HOST_DEVICE void stir(int rounds) {
    for (; rounds > 0; --rounds) {
      b = rotate(b, 13) ^ (a += b);
      d = rotate(d, 16) ^ (c += d);
      a = rotate(a, 32);
      d = rotate(d, 21) ^ (a += d);
      b = rotate(b, 17) ^ (c += b);
      c = rotate(c, 32);
    }
  }
  PMGPU_HOST_DEVICE void absorb(std::uint64_t word) {
    d ^= word;
    stir(2);
    a ^= word;
  }
  PMGPU_HOST_DEVICE std::uint64_t squeeze() {
    stir(4);
    return a ^ b ^ c ^ d;
  }
};

PMGPU_HOST_DEVICE inline Hash128 siphash(Hash128 key, ByteView bytes) {
  SipState state{key.low ^ 0x736F6D6570736575U, key.high ^ 0x646F72616E646F6DU ^ 0xEEU,
                 key.low ^ 0x6C7967656E657261U, key.high ^ 0x7465646279746573U};
  for (std::uint64_t i = 0; i < bytes.size / 8; ++i) state.absorb(word_of(bytes, i));
  state.absorb(word_of(bytes, bytes.size / 8) | (bytes.size << 56U));
  state.c ^= 0xEEU;
  const std::uint64_t low = state.squeeze();
  state.b ^= 0xDDU;
  return {low, state.squeeze()};
}

}  // namespace pmgpu::detail
