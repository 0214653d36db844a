// A kernel writes a new array straight into a namespace: example_kernel_fill data.pm

#include <iostream>

#include <pmgpu/gpu.cuh>
#include <pmgpu/namespace.hpp>

__global__ void fill_with_squares(pmgpu::Ref<std::uint64_t> out) {
  const std::uint64_t i = (std::uint64_t{blockIdx.x} * blockDim.x) + threadIdx.x;
  if (i < out.size()) out[i] = i * i;
}

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: example_kernel_fill NAMESPACE");
  constexpr unsigned kCount = 1'000'000;
  const pmgpu::Gpu gpu;
  auto ns = pmgpu::Namespace::open_or_create(argv[1]);

  auto tx = ns.begin();
  if (ns.contains("squares")) tx.remove("squares");
  auto squares = gpu.map<std::uint64_t>(tx.create<std::uint64_t>("squares", {kCount}));
  fill_with_squares<<<(kCount + 255) / 256, 256>>>(squares.ref());
  squares.close(nullptr);
  tx.commit();

  std::cout << "stored " << kCount << " squares by path " << to_string(squares.path().path) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
