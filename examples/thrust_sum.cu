// Thrust sums the array that kernel_fill.cu stored: example_thrust_sum data.pm

#include <thrust/execution_policy.h>
#include <thrust/reduce.h>

#include <iostream>

#include <pmgpu/gpu.cuh>
#include <pmgpu/namespace.hpp>

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: example_thrust_sum NAMESPACE");
  const pmgpu::Gpu gpu;
  const auto ns = pmgpu::Namespace::open(argv[1]);

  const auto squares = gpu.map<const std::uint64_t>(ns.array("squares"));
  const std::uint64_t sum = thrust::reduce(thrust::device, squares.begin(), squares.end());

  std::cout << "sum " << sum << " by path " << to_string(squares.path().path) << '\n';
  for (const auto& [path, reason] : squares.path().passed_over) {
    std::cout << "  not " << to_string(path) << ": " << reason << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
