#pragma once

// The kernels of the persist, batch and checkpoint cases. They go on the default stream, and no
// call waits. One that sees a false answer or a wrong value sets `*wrong`, which is in GPU memory.

#include <cstdint>
#include <span>

#include <pmgpu/batch.cuh>

#include "base/random.hpp"
#include "bench/kernels/hash_table.hpp"

namespace pmgpu::bench {

using Words = EditRef<std::uint64_t>;

/// Word i becomes random_at(seed, i), by one thread, a word at a time; by blocks, in tiles of 64
/// KiB; and by the warps of a grid that just fills the GPU, in scattered records of 128 bytes. The
/// size is a power of two.
void persist_singly(Words words, std::uint64_t seed, int* wrong);
void persist_tiles(Words words, std::uint64_t seed, int* wrong);
void persist_records(Words words, std::uint64_t seed, int* wrong);

void store_word(std::uint64_t* word, std::uint64_t value);

/// Update `number` of a batch goes to this index, and inverts random_at(seed, index).
PMGPU_HOST_DEVICE inline std::uint64_t updated_index(std::uint64_t batch, std::uint64_t number,
                                                     std::uint64_t size) {
  return detail::random_at(detail::random_at(batch, 0), number) % size;
}
void append_updates(Updates<std::uint64_t> updates, std::uint64_t batch, std::uint64_t count,
                    std::uint64_t seed);
void check_updates(Ref<std::uint64_t> words, std::uint64_t batch, std::uint64_t count,
                   std::uint64_t seed, int* wrong);

inline constexpr std::uint64_t kTileWords = 8192;
/// Sets the words of these tiles to random_at(seed, i). The numbers are in GPU memory.
void refill_tiles(std::uint64_t* words, std::span<const std::uint64_t> tiles, std::uint64_t seed);

/// What follows each insert into the hash table.
enum class AfterInsert { persist, fence, nothing };

struct TableKeys {
  hash_table::Word* claims;
  std::uint64_t first;
  std::uint64_t count;
};
/// With AfterInsert::nothing it takes `on_gpu` in place of the mapped slots.
void insert_keys(EditRef<hash_table::Slot> slots, hash_table::Slot* on_gpu, AfterInsert after,
                 TableKeys keys, int* wrong);
/// Opens the table anew from its slots; the claims are zero.
void find_keys(EditRef<hash_table::Slot> slots, TableKeys keys, int* wrong);

}  // namespace pmgpu::bench
