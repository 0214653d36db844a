#include <pmgpu/bfs.hpp>

#include "bench/kernels.hpp"
#include "gpu/cuda_calls.hpp"
#include "graph/gpu_operators.cuh"

namespace pmgpu::bench {
namespace {

using namespace detail;

constexpr unsigned kThreads = 256;
/// Each thread moves this many 16-byte pairs, a thread block apart.
constexpr unsigned kPairsPerThread = 4;

__device__ std::uint64_t result;

unsigned grid_for(std::uint64_t pairs) {
  return static_cast<unsigned>(ceil_div(pairs, std::uint64_t{kThreads} * kPairsPerThread));
}

__device__ std::uint64_t pair_index(unsigned step) {
  return (((std::uint64_t{blockIdx.x} * kPairsPerThread) + step) * kThreads) + threadIdx.x;
}

__global__ void fill_kernel(ulonglong2* pairs, std::uint64_t count, std::uint64_t seed) {
  for (unsigned step = 0; step < kPairsPerThread; ++step) {
    const std::uint64_t i = pair_index(step);
    if (i < count) pairs[i] = {random_at(seed, 2 * i), random_at(seed, (2 * i) + 1)};
  }
}

__global__ void sum_kernel(const ulonglong2* pairs, std::uint64_t count) {
  std::uint64_t sum = 0;
  for (unsigned step = 0; step < kPairsPerThread; ++step) {
    const std::uint64_t i = pair_index(step);
    const ulonglong2 pair = i < count ? pairs[i] : ulonglong2{};
    sum += pair.x + pair.y;
  }
  add_warp_sum(result, sum);
}

__global__ void check_edges_kernel(EdgeModel model, const std::uint32_t* depths,
                                   std::uint8_t* has_parent) {
  const std::uint64_t index = (std::uint64_t{blockIdx.x} * kThreads) + threadIdx.x;
  if (index >= model.edges()) return;
  const Arc edge = model.edge(index);
  const std::uint32_t first = depths[source_of(edge)];
  const std::uint32_t second = depths[target_of(edge)];
  if (first == second) return;
  if (max(first, second) - min(first, second) != 1) result = 1;
  has_parent[first > second ? source_of(edge) : target_of(edge)] = 1;
}

__global__ void check_vertices_kernel(std::uint64_t vertices, Vertex source,
                                      const std::uint32_t* depths, const std::uint8_t* has_parent) {
  const std::uint64_t v = (std::uint64_t{blockIdx.x} * kThreads) + threadIdx.x;
  if (v >= vertices) return;
  const bool right =
      v == source ? depths[v] == 0 : depths[v] == Bfs::kUnreached || has_parent[v] != 0;
  if (!right) result = 1;
}

/// Zeroes the result, launches, and waits for it.
template <class Launch>
std::uint64_t result_of(const Launch& launch) {
  std::uint64_t value = 0;
  check_cuda(cudaMemcpyToSymbol(result, &value, sizeof value), "reset a result");
  launch();
  check_cuda(cudaGetLastError(), "launch a kernel");
  check_cuda(cudaMemcpyFromSymbol(&value, result, sizeof value), "run a kernel");
  return value;
}

}  // namespace

void fill_random(std::span<std::uint64_t> words, std::uint64_t seed) {
  const std::uint64_t pairs = words.size() / 2;
  result_of([&] {
    fill_kernel<<<grid_for(pairs), kThreads>>>(reinterpret_cast<ulonglong2*>(words.data()), pairs,
                                               seed);
  });
}

std::uint64_t sum_words(std::span<const std::uint64_t> words) {
  const std::uint64_t pairs = words.size() / 2;
  return result_of([&] {
    sum_kernel<<<grid_for(pairs), kThreads>>>(reinterpret_cast<const ulonglong2*>(words.data()),
                                              pairs);
  });
}

bool depths_are_right(const EdgeModel& model, std::span<const std::uint32_t> depths,
                      Vertex source) {
  if (depths.size() != model.vertices()) return false;
  GpuProcessor gpu(0, {});
  const Address memory = gpu.allocate(depths.size_bytes() + depths.size(), "checking the depths");
  auto* const on_gpu = reinterpret_cast<std::uint32_t*>(memory.get());
  auto* const has_parent = reinterpret_cast<std::uint8_t*>(on_gpu + depths.size());
  gpu.fill(has_parent, 0, depths.size());
  gpu.upload(on_gpu, std::as_bytes(depths));
  const auto grid = [](std::uint64_t items) {
    return static_cast<unsigned>(ceil_div(items, kThreads));
  };
  const std::uint64_t wrong = result_of([&] {
    check_edges_kernel<<<grid(model.edges()), kThreads>>>(model, on_gpu, has_parent);
    check_vertices_kernel<<<grid(depths.size()), kThreads>>>(depths.size(), source, on_gpu,
                                                             has_parent);
  });
  return wrong == 0;
}

}  // namespace pmgpu::bench
