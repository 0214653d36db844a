#include <cstring>

#include "support/gpu/device_bytes.hpp"
#include "support/graph/graphs.hpp"
#include "support/table/columns.hpp"

namespace pmgpu::test {
namespace {

__global__ void read_column_kernel(ColumnRef column, ReadCell* cells) {
  for (std::uint64_t row = threadIdx.x; row < column.rows(); row += blockDim.x)
    cells[row] = read_cell(column, row);
}

class GpuColumnMapTest : public RouteTest {};
INSTANTIATE_TEST_SUITE_P(Routes, GpuColumnMapTest, testing::ValuesIn(routes_on(On::gpu)), name_of);

TEST_P(GpuColumnMapTest, AKernelReadsEveryCell) {
  expect_columns_match(ns_, options_, [](ColumnRef column) {
    std::vector<ReadCell> found(column.rows());
    const DeviceBytes cells(Bytes(found.size() * sizeof(ReadCell)));
    read_column_kernel<<<1, 256>>>(column, reinterpret_cast<ReadCell*>(cells.data()));
    std::memcpy(found.data(), cells.to_host().data(), found.size() * sizeof(ReadCell));
    return found;
  });
}

}  // namespace
}  // namespace pmgpu::test
