// A kernel of one's own on a table: counts a column's values in eight equal bins from 0 to TOP.
// example_column_histogram data.pm TABLE COLUMN TOP

#include <array>
#include <iostream>

#include <pmgpu/column_map.hpp>

#include "cuda_helpers.cuh"

constexpr int kBins = 8;
using Bins = std::array<unsigned long long, kBins>;

__global__ void count_values(pmgpu::ColumnRef column, double top, Bins* bins) {
  const std::uint64_t threads = std::uint64_t{gridDim.x} * blockDim.x;
  for (std::uint64_t row = (blockIdx.x * blockDim.x) + threadIdx.x; row < column.rows();
       row += threads) {
    if (column.is_null(row)) continue;
    const double place = column.real(row) / top * kBins;
    if (place >= 0 && place < kBins) atomicAdd(&(*bins)[static_cast<int>(place)], 1);
  }
}

int main(int argc, char** argv) try {
  if (argc != 5)
    throw std::invalid_argument("usage: example_column_histogram NAMESPACE TABLE COLUMN TOP");
  const pmgpu::Table table(pmgpu::Namespace::open(argv[1]), argv[2]);
  const pmgpu::ColumnMap column(table, argv[3]);
  Bins* const bins = gpu_buffer<Bins>(1).data();
  count_values<<<1024, 256>>>(column.ref(), std::stod(argv[4]), bins);
  check(cudaGetLastError());
  for (const auto count : fetch(bins)) std::cout << count << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
