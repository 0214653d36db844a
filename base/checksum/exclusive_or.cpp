#include "base/checksum/exclusive_or.hpp"

namespace pmgpu::detail {
namespace {

// Several sources in one loop let their cache misses overlap.
template <class... Source>
void xor_loop(std::byte* __restrict target, std::size_t bytes, const Source*... sources) {
  for (std::size_t at = 0; at < bytes; ++at) target[at] ^= (sources[at] ^ ...);
}

}  // namespace

void xor_into(std::span<std::byte> target, std::span<const std::byte* const> sources) {
  for (; sources.size() >= 4; sources = sources.subspan(4))
    xor_loop(target.data(), target.size(), sources[0], sources[1], sources[2], sources[3]);
  for (const std::byte* const source : sources) xor_loop(target.data(), target.size(), source);
}

}  // namespace pmgpu::detail
