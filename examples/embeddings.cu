// Looks up and updates an embedding table of any size: example_embeddings data.pm ROWS STEPS
// Each step adds 1 to every column of 1024 rows, durably and all or none.

#include <iostream>
#include <string>

#include <pmgpu/namespace.hpp>
#include <pmgpu/paged.cuh>
#include <pmgpu/rows.cuh>

#include "cuda_helpers.cuh"

namespace {

constexpr unsigned kBatch = 1024;
constexpr unsigned kColumns = 64;

/// Half of the ids are the same in every step, as popular items are.
__global__ void pick_ids(std::int64_t* ids, std::uint64_t rows, std::uint64_t step) {
  const std::uint64_t number = threadIdx.x + (threadIdx.x % 2 * step * kBatch);
  ids[threadIdx.x] = static_cast<std::int64_t>(number * 1'000'003 % rows);
}

__global__ void learn(float* vectors) { vectors[(blockIdx.x * kColumns) + threadIdx.x] += 1; }

/// Where a kernel finds its rows only as it runs, it reads them through a paged ref.
template <class Table>
__global__ void add_up(Table table, const std::int64_t* ids, float* total) {
  atomicAdd(total, table[(ids[blockIdx.x] * kColumns) + threadIdx.x]);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: example_embeddings NAMESPACE ROWS STEPS");
  const pmgpu::Gpu gpu;
  auto ns = pmgpu::Namespace::open_or_create(argv[1]);
  if (!ns.contains("embeddings")) {
    auto tx = ns.begin();
    tx.create<float>("embeddings", {std::stoull(argv[2]), kColumns});
    tx.commit();
  }

  cudaStream_t stream = nullptr;
  const auto ids = gpu_buffer<std::int64_t>(kBatch);
  const auto vectors = gpu_buffer<float>(std::size_t{kBatch} * kColumns);
  pmgpu::Rows<float> table(gpu, ns.array("embeddings"), {.cache_bytes = 16U << 20U});
  if (table.columns() != kColumns) throw std::invalid_argument("the table has other columns");
  for (std::uint64_t step = 0; step < std::stoull(argv[3]); ++step) {
    pick_ids<<<1, kBatch, 0, stream>>>(ids.data(), table.rows(), step);
    table.gather(ids, vectors, stream);
    learn<<<kBatch, kColumns, 0, stream>>>(vectors.data());
    table.scatter(ids, vectors, stream);
  }

  const auto total = gpu_buffer<float>(1);
  const pmgpu::Paged<float> paged(gpu, ns.array("embeddings"), {.cache_bytes = 1U << 20U});
  paged.launch(stream, [&](auto ref) {
    add_up<<<kBatch, kColumns, 0, stream>>>(ref, ids.data(), total.data());
  });
  paged.wait(stream);
  std::cout << "the last rows average " << fetch(total.data()) / (kBatch * kColumns) << "; "
            << table.counters().from_cache << " rows came from the cache\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
