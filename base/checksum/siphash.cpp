#include "base/checksum/siphash.hpp"

#include <algorithm>
#include <bit>

namespace pmgpu::detail {
namespace {

struct SipState {
  std::uint64_t a;
  std::uint64_t b;
  std::uint64_t c;
  std::uint64_t d;

  void stir(int rounds) {
    for (; rounds > 0; --rounds) {
      b = std::rotl(b, 13) ^ (a += b);
      d = std::rotl(d, 16) ^ (c += d);
      a = std::rotl(a, 32);
      d = std::rotl(d, 21) ^ (a += d);
      b = std::rotl(b, 17) ^ (c += b);
      c = std::rotl(c, 32);
    }
  }
  /// Up to 8 bytes, on top of `word`.
  void absorb(std::span<const std::byte> bytes, std::uint64_t word = 0) {
    std::ranges::copy(bytes, std::as_writable_bytes(std::span(&word, 1)).begin());
    d ^= word;
    stir(2);
    a ^= word;
  }
  std::uint64_t squeeze() {
    stir(4);
    return a ^ b ^ c ^ d;
  }
};

}  // namespace

Hash128 siphash(Hash128 key, std::span<const std::byte> bytes) {
  SipState state{key[0] ^ 0x736F6D6570736575U, key[1] ^ 0x646F72616E646F6DU ^ 0xEEU,
                 key[0] ^ 0x6C7967656E657261U, key[1] ^ 0x7465646279746573U};
  const std::uint64_t length = bytes.size();
  for (; bytes.size() >= 8; bytes = bytes.subspan(8)) state.absorb(bytes.first(8));
  state.absorb(bytes, length << 56U);
  state.c ^= 0xEEU;
  const std::uint64_t low = state.squeeze();
  state.b ^= 0xDDU;
  return {low, state.squeeze()};
}

}  // namespace pmgpu::detail
