#pragma once

// The kernels of the log and kv cases. They go on the default stream, and no call waits. One that
// gets a refusal sets `*wrong`, which is in GPU memory.

#include <cstdint>
#include <span>

#include <pmgpu/keyed_store.cuh>
#include <pmgpu/log.cuh>

#include "base/random.hpp"

namespace pmgpu::bench {

/// Records or values of seeded lengths, cut from a pool of random words.
struct Samples {
  static constexpr std::uint64_t kPoolWords = 1U << 20U;

  const std::uint64_t* pool = nullptr;
  std::uint64_t shortest = 0;
  std::uint64_t longest = 0;

  PMGPU_HOST_DEVICE ByteView operator[](std::uint64_t number) const {
    const std::uint64_t drawn = detail::random_at(1, number);
    return {pool + (drawn % (kPoolWords / 2)),
            shortest + ((drawn >> 32U) * (longest - shortest + 1) >> 32U)};
  }
};

struct SampleKey {
  std::uint64_t number;
  std::uint64_t drawn;

  PMGPU_HOST_DEVICE static SampleKey of(std::uint64_t number) {
    return {number, detail::random_at(2, number)};
  }
};

/// Lookup `turn` asks for this key, which half of the time is not among the first `keys`.
PMGPU_HOST_DEVICE inline std::uint64_t sought_key(std::uint64_t turn, std::uint64_t keys) {
  return detail::random_at(3, turn) % (2 * keys);
}

enum class Waits : bool { for_the_last, for_each };

/// By all warps of a grid that just fills the GPU.
void append_samples(AppendRef log, Samples samples, std::uint64_t count, Waits waits, int* wrong);
/// Each half of a warp inserts its share, and waits for the last.
void insert_samples(KeyedRef store, Samples samples, Range keys, int* wrong);

/// One lookup for each place.
void find_samples(KeyedRef store, std::uint64_t keys, std::span<ByteView> places);
/// Adds their words to `*sum`.
void load_values(std::span<const ByteView> places, std::uint64_t* sum);
/// Both in one kernel.
void look_up_samples(KeyedRef store, std::uint64_t keys, std::uint64_t lookups, std::uint64_t* sum);

}  // namespace pmgpu::bench
