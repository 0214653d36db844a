// Inserts the squares of 1 to COUNT into a persistent hash table: example_hash_table data.pm COUNT
// Kill it at any time; the next run recovers the table and adds what is missing.

#include <iostream>
#include <string>

#include <pmgpu/gpu.cuh>
#include <pmgpu/namespace.hpp>

#include "cuda_helpers.cuh"
#include "hash_table.hpp"

namespace {

using hash_table::Slot;
using hash_table::Word;
using Table = hash_table::Table<pmgpu::EditRef<Slot>>;

constexpr Word kSlots = 1U << 20U;
constexpr unsigned kThreads = 256;

struct Counts {
  Word recovered;
  Word inserted;
  Word found;
};

__device__ Word thread_number() { return (Word{blockIdx.x} * kThreads) + threadIdx.x; }

__global__ void recover(Table table, Counts* counts) {
  if (table.recover(thread_number())) atomicAdd(&counts->recovered, 1);
}

__global__ void insert(Table table, Word count, Counts* counts) {
  const Word key = thread_number() + 1;
  if (key <= count && table.insert(key, key * key) == hash_table::Insert::durable) {
    atomicAdd(&counts->inserted, 1);
  }
}

__global__ void find(Table table, Counts* counts) {
  const Word key = thread_number() + 1;
  Word value = 0;
  if (table.find(key, value) && value == key * key) atomicAdd(&counts->found, 1);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: example_hash_table NAMESPACE COUNT");
  const Word count = std::stoull(argv[2]);
  if (count > kSlots / 2) throw std::invalid_argument("COUNT is 524288 at most");
  const pmgpu::Gpu gpu;
  auto ns = pmgpu::Namespace::open_or_create(argv[1]);
  if (!ns.contains("table")) {
    auto tx = ns.begin();
    tx.create<std::uint8_t>("table", {kSlots, sizeof(Slot)});
    tx.commit();
  }

  cudaStream_t stream = nullptr;
  Word* const claims = gpu_buffer<Word>(kSlots).data();
  Counts* const counts = gpu_buffer<Counts>(1).data();
  auto slots = gpu.map<Slot>(ns.edit("table"));
  slots.launch(stream, [&](pmgpu::EditRef<Slot> ref) {
    const Table table{ref, claims};
    recover<<<kSlots / kThreads, kThreads, 0, stream>>>(table, counts);
    insert<<<kSlots / kThreads, kThreads, 0, stream>>>(table, count, counts);
    find<<<kSlots / kThreads, kThreads, 0, stream>>>(table, counts);
  });
  slots.close(stream);

  const auto [recovered, inserted, found] = fetch(counts);
  std::cout << "recovered " << recovered << ", inserted " << inserted << ", found " << found
            << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
