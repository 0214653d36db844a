// Parks one GPU buffer in a namespace while another comes back from it: example_offload data.pm

#include <iostream>

#include <pmgpu/gpu.cuh>
#include <pmgpu/namespace.hpp>

namespace {

constexpr std::size_t kCount = 1U << 24U;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

std::span<std::uint8_t> filled_buffer(int value) {
  std::uint8_t* data = nullptr;
  check(cudaMalloc(&data, kCount));
  check(cudaMemset(data, value, kCount));
  return {data, kCount};
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: example_offload NAMESPACE");
  const pmgpu::Gpu gpu;
  auto ns = pmgpu::Namespace::open_or_create(argv[1]);
  cudaStream_t stream = nullptr;
  const auto first = filled_buffer(1);
  const auto second = filled_buffer(2);

  auto tx = ns.begin();
  for (const char* name : {"first", "second"}) {
    if (ns.contains(name)) tx.remove(name);
  }
  gpu.write(tx.create<std::uint8_t>("first", {kCount}), 0, first, stream);
  tx.commit();
  check(cudaMemsetAsync(first.data(), 0, kCount, stream));

  // Both wait for what is on the stream now, and then run beside each other and this thread.
  tx = ns.begin();
  pmgpu::Transfer leaving =
      gpu.offload(tx.create<std::uint8_t>("second", {kCount}), 0, second, stream);
  pmgpu::Transfer coming = gpu.prefetch(ns.array("first"), 0, first, stream);
  coming.wait();
  leaving.wait();
  tx.commit();

  std::uint8_t back = 0;
  check(cudaMemcpy(&back, &first.back(), 1, cudaMemcpyDeviceToHost));
  std::cout << "got " << +back << " back; " << gpu.counters().bytes_written
            << " bytes are parked\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
