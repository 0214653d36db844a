// Parks one GPU buffer in a namespace while another comes back from it: example_offload data.pm

#include <iostream>

#include <pmgpu/gpu.cuh>
#include <pmgpu/namespace.hpp>

#include "cuda_helpers.cuh"

namespace {

constexpr std::size_t kCount = 1U << 24U;

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: example_offload NAMESPACE");
  const pmgpu::Gpu gpu;
  auto ns = pmgpu::Namespace::open_or_create(argv[1]);
  cudaStream_t stream = nullptr;
  const auto first = gpu_buffer<std::uint8_t>(kCount, 1);
  const auto second = gpu_buffer<std::uint8_t>(kCount, 2);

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

  std::cout << "got " << +fetch(&first.back()) << " back; " << gpu.counters().bytes_written
            << " bytes are parked\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
