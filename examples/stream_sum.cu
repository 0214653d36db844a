// Writes an array of any size and sums it, each in 64 MiB of host and of GPU memory:
// example_stream_sum data.pm 1000000000

#include <iostream>

#include <pmgpu/gpu.cuh>
#include <pmgpu/namespace.hpp>

using namespace pmgpu::literals;
using Number = std::uint64_t;

__global__ void count_from(pmgpu::Ref<Number> window, Number first) {
  for (Number i = (blockIdx.x * blockDim.x) + threadIdx.x; i < window.size();
       i += Number{gridDim.x} * blockDim.x) {
    window[i] = first + i;
  }
}

__device__ unsigned long long total;

__global__ void add_to_total(pmgpu::Ref<const Number> window) {
  Number sum = 0;
  for (Number i = (blockIdx.x * blockDim.x) + threadIdx.x; i < window.size();
       i += Number{gridDim.x} * blockDim.x) {
    sum += window[i];
  }
  atomicAdd(&total, sum);
}

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: example_stream_sum NAMESPACE COUNT");
  const pmgpu::Gpu gpu(0, {.gpu_memory = 64_MiB, .host_memory = 64_MiB});
  auto ns = pmgpu::Namespace::open_or_create(argv[1]);
  cudaStream_t stream = nullptr;

  auto tx = ns.begin();
  if (ns.contains("numbers")) tx.remove("numbers");
  gpu.stream<Number>(tx.create<Number>("numbers", {std::stoull(argv[2])}), stream,
                     [&](pmgpu::Ref<Number> window, Number first) {
                       count_from<<<256, 256, 0, stream>>>(window, first);
                     });
  tx.commit();

  const pmgpu::PathChoice choice = gpu.stream<const Number>(
      ns.array("numbers"), stream, [&](pmgpu::Ref<const Number> window, Number /*first*/) {
        add_to_total<<<256, 256, 0, stream>>>(window);
      });
  Number sum = 0;
  if (cudaMemcpyFromSymbol(&sum, total, sizeof sum) != cudaSuccess)
    throw std::runtime_error("cannot fetch the sum");
  std::cout << "sum " << sum << " by path " << to_string(choice.path) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
