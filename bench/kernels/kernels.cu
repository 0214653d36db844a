#include "base/random.hpp"
#include "bench/kernels/kernels.hpp"
#include "gpu/processor/cuda_calls.hpp"
#include "graph/traverse/gpu_operators.cuh"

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

__global__ void fill_kernel(ulonglong2* pairs, std::uint64_t count, std::uint64_t seed,
                            std::uint64_t first) {
  for (unsigned step = 0; step < kPairsPerThread; ++step) {
    const std::uint64_t i = pair_index(step);
    const std::uint64_t word = first + (2 * i);
    if (i < count) pairs[i] = {random_at(seed, word), random_at(seed, word + 1)};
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

void finish_kernel() {
  check_cuda(cudaGetLastError(), "launch a kernel");
  check_cuda(cudaStreamSynchronize(nullptr), "run a kernel");
}

}  // namespace

void fill_random(std::span<std::uint64_t> words, std::uint64_t seed, std::uint64_t first) {
  const std::uint64_t pairs = words.size() / 2;
  fill_kernel<<<grid_for(pairs), kThreads>>>(reinterpret_cast<ulonglong2*>(words.data()), pairs,
                                             seed, first);
  finish_kernel();
}

void load_words(std::span<const std::uint64_t> words) {
  const std::uint64_t pairs = words.size() / 2;
  sum_kernel<<<grid_for(pairs), kThreads>>>(reinterpret_cast<const ulonglong2*>(words.data()),
                                            pairs);
  finish_kernel();
}

std::uint64_t sum_words(std::span<const std::uint64_t> words) {
  std::uint64_t sum = 0;
  check_cuda(cudaMemcpyToSymbol(result, &sum, sizeof sum), "reset a result");
  load_words(words);
  check_cuda(cudaMemcpyFromSymbol(&sum, result, sizeof sum), "fetch a result");
  return sum;
}

}  // namespace pmgpu::bench
