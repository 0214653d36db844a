#include <cooperative_groups.h>

#include "base/sizes.hpp"
#include "bench/kernels/write_kernels.hpp"
#include "gpu/kernels/launch.cuh"

namespace pmgpu::bench {
namespace {

namespace cg = cooperative_groups;
using namespace detail;
using hash_table::Slot;

constexpr unsigned kBlockThreads = 256;

template <class Kernel, class... Arguments>
void run(Kernel kernel, std::uint64_t threads, const Arguments&... arguments) {
  const unsigned block = threads < kBlockThreads ? static_cast<unsigned>(threads) : kBlockThreads;
  launch("launch a kernel", kernel, {static_cast<unsigned>(ceil_div(threads, block)), block},
         arguments...);
}

__device__ std::uint64_t thread_number() {
  return (std::uint64_t{blockIdx.x} * blockDim.x) + threadIdx.x;
}

__device__ void fill_tile(std::uint64_t* words, std::uint64_t tile, std::uint64_t seed) {
  for (auto i = (tile * kTileWords) + (2 * threadIdx.x); i < (tile + 1) * kTileWords;
       i += 2 * kBlockThreads) {
    *reinterpret_cast<ulonglong2*>(&words[i]) = {random_at(seed, i), random_at(seed, i + 1)};
  }
}

__global__ void singly_kernel(Words words, std::uint64_t seed, int* wrong) {
  for (std::uint64_t i = 0; i < words.size(); ++i) {
    words[i] = random_at(seed, i);
    if (!words.persist(i)) *wrong = 1;
  }
}

__global__ void tiles_kernel(Words words, std::uint64_t seed, int* wrong) {
  fill_tile(words.data(), blockIdx.x, seed);
  if (!words.persist(cg::this_thread_block(), blockIdx.x * kTileWords, kTileWords)) *wrong = 1;
}

__global__ void records_kernel(Words words, std::uint64_t seed, int* wrong) {
  constexpr unsigned kRecordWords = 16;
  const auto warp = cg::tiled_partition<kWarpSize>(cg::this_thread_block());
  const std::uint64_t records = words.size() / kRecordWords;
  for (auto turn = thread_number() / kWarpSize; turn < records;
       turn += gridDim.x * kBlockThreads / kWarpSize) {
    // Each step maps the records onto themselves.
    std::uint64_t record = (turn * 0x9E3779B97F4A7C15ULL) & (records - 1);
    record = ((record ^ (record >> 9U)) * 0xBF58476D1CE4E5B9ULL) & (records - 1);
    const std::uint64_t i = (record * kRecordWords) + warp.thread_rank();
    if (warp.thread_rank() < kRecordWords) words[i] = random_at(seed, i);
    if (!words.persist(warp, record * kRecordWords, kRecordWords)) *wrong = 1;
  }
}

__global__ void store_kernel(std::uint64_t* word, std::uint64_t value) { *word = value; }

__global__ void append_kernel(Updates<std::uint64_t> updates, std::uint64_t batch,
                              std::uint64_t count, std::uint64_t seed) {
  if (thread_number() >= count) return;
  const std::uint64_t index = updated_index(batch, thread_number(), updates.size());
  updates.set(index, ~random_at(seed, index));
}

__global__ void check_updates_kernel(Ref<std::uint64_t> words, std::uint64_t batch,
                                     std::uint64_t count, std::uint64_t seed, int* wrong) {
  const std::uint64_t index = updated_index(batch, thread_number(), words.size());
  if (thread_number() < count && words[index] != ~random_at(seed, index)) *wrong = 1;
}

__global__ void refill_kernel(std::uint64_t* words, const std::uint64_t* tiles,
                              std::uint64_t seed) {
  fill_tile(words, tiles[blockIdx.x], seed);
}

/// With the fence it is GPM's protocol, which is durable only where DDIO has been switched off.
template <bool kFences>
struct BareSlots : Ref<Slot> {
  __device__ bool persist(std::uint64_t /*index*/) const {
    if (kFences) __threadfence_system();
    return true;
  }
};

template <class Slots>
__global__ void insert_kernel(Slots slots, TableKeys keys, int* wrong) {
  if (thread_number() >= keys.count) return;
  const hash_table::Word key = keys.first + thread_number();
  const hash_table::Table<Slots> table{slots, keys.claims};
  if (table.insert(key, random_at(0, key)) != hash_table::Insert::durable) *wrong = 1;
}

__global__ void recover_kernel(hash_table::Table<EditRef<Slot>> table) {
  if (thread_number() < table.slots.size()) static_cast<void>(table.recover(thread_number()));
}

__global__ void find_kernel(hash_table::Table<EditRef<Slot>> table, TableKeys keys, int* wrong) {
  if (thread_number() >= keys.count) return;
  const hash_table::Word key = keys.first + thread_number();
  hash_table::Word value = 0;
  if (!table.find(key, value) || value != random_at(0, key)) *wrong = 1;
}

}  // namespace

void persist_singly(Words words, std::uint64_t seed, int* wrong) {
  run(singly_kernel, 1, words, seed, wrong);
}

void persist_tiles(Words words, std::uint64_t seed, int* wrong) {
  run(tiles_kernel, words.size() / kTileWords * kBlockThreads, words, seed, wrong);
}

void persist_records(Words words, std::uint64_t seed, int* wrong) {
  int grid = 0;
  int processors = 0;
  check_cuda(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&grid, records_kernel, kBlockThreads, 0),
             "size a grid");
  check_cuda(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0), "size a grid");
  run(records_kernel, std::uint64_t{kBlockThreads} * grid * processors, words, seed, wrong);
}

void store_word(std::uint64_t* word, std::uint64_t value) { run(store_kernel, 1, word, value); }

void append_updates(Updates<std::uint64_t> updates, std::uint64_t batch, std::uint64_t count,
                    std::uint64_t seed) {
  run(append_kernel, count, updates, batch, count, seed);
}

void check_updates(Ref<std::uint64_t> words, std::uint64_t batch, std::uint64_t count,
                   std::uint64_t seed, int* wrong) {
  run(check_updates_kernel, count, words, batch, count, seed, wrong);
}

void refill_tiles(std::uint64_t* words, std::span<const std::uint64_t> tiles, std::uint64_t seed) {
  run(refill_kernel, tiles.size() * kBlockThreads, words, tiles.data(), seed);
}

void insert_keys(EditRef<Slot> slots, Slot* on_gpu, AfterInsert after, TableKeys keys, int* wrong) {
  if (after == AfterInsert::persist) {
    run(insert_kernel<EditRef<Slot>>, keys.count, slots, keys, wrong);
  } else if (after == AfterInsert::fence) {
    run(insert_kernel<BareSlots<true>>, keys.count, BareSlots<true>{{slots.data(), slots.size()}},
        keys, wrong);
  } else {
    run(insert_kernel<BareSlots<false>>, keys.count, BareSlots<false>{{on_gpu, slots.size()}}, keys,
        wrong);
  }
}

void find_keys(EditRef<Slot> slots, TableKeys keys, int* wrong) {
  const hash_table::Table<EditRef<Slot>> table{slots, keys.claims};
  run(recover_kernel, slots.size(), table);
  run(find_kernel, keys.count, table, keys, wrong);
}

}  // namespace pmgpu::bench
