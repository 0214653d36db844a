#include <pmgpu/rows.cuh>

#include "access/rows/row_access.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "gpu/kernels/checksum_kernel.hpp"
#include "gpu/kernels/row_kernels.hpp"
#include "gpu/kernels/sort_kernels.hpp"
#include "gpu/processor/cuda_calls.hpp"
#include "gpu/processor/gpu_processor.hpp"
#include "gpu/processor/stream_work.hpp"

namespace pmgpu::detail {
namespace {

/// Its GPU is current whenever it is called.
class GpuRowKernels final : public RowKernels {
 public:
  explicit GpuRowKernels(cudaStream_t stream) : stream_(stream) {}

  void run(const RowWork& work, RowPass pass) override { launch_row_pass(work, pass, stream_); }
  std::uint64_t scratch_bytes(std::uint64_t capacity) override {
    return sort_scratch_bytes(capacity);
  }
  void sort(RowWork& work, std::span<std::byte> scratch) override {
    const SortedIndices sorted = launch_index_sort({work.rows, work.places}, work.indices.count,
                                                   work.array_rows, scratch, stream_);
    work.rows = sorted.indices;
    work.places = sorted.positions;
  }
  void checksum(const std::byte* data, std::span<const std::uint64_t> blocks,
                std::uint32_t* sums) override {
    launch_checksums(data, blocks.size(), sums, stream_, blocks.data());
  }

 private:
  cudaStream_t stream_;
};

}  // namespace

std::unique_ptr<RowKernels> make_gpu_row_kernels(cudaStream_t stream) {
  return std::make_unique<GpuRowKernels>(stream);
}

UntypedRows::UntypedRows(const Gpu& gpu, const ElementType& type, const Array& array,
                         const RowOptions& options)
    : device_(gpu.processor()->device()),
      state_(std::make_unique<RowAccess>(
          gpu.processor(), make_gpu_row_kernels(gpu.processor()->stream()), type, array, options)) {
}

UntypedRows::UntypedRows(UntypedRows&&) noexcept = default;
UntypedRows& UntypedRows::operator=(UntypedRows&&) noexcept = default;
UntypedRows::~UntypedRows() = default;

RowAccess& UntypedRows::state() const {
  if (!state_) fail(Errc::invalid_argument, "these rows have been moved from");
  return *state_;
}

std::uint64_t UntypedRows::rows() const { return state().rows(); }
std::uint64_t UntypedRows::row_bytes() const { return state().row_bytes(); }
const PathChoice& UntypedRows::path() const { return state().path(); }
RowCounters UntypedRows::counters() const { return state().counters(); }

void UntypedRows::await(const IndexList& indices, std::span<const std::byte> rows,
                        cudaStream_t stream) const {
  const std::string action = "move rows of array " + quote(state().name());
  require_no_capture(stream, action);
  require_no_earlier_failure(action);
  require_on_gpu(device_, indices.bytes(), state().name());
  require_on_gpu(device_, rows, state().name());
  check_cuda(cudaStreamSynchronize(stream), action);
}

void UntypedRows::gather(const IndexList& indices, std::span<std::byte> target,
                         cudaStream_t stream) {
  const DeviceScope scope(device_);
  await(indices, target, stream);
  state().gather(indices, target);
}

void UntypedRows::scatter(const IndexList& indices, std::span<const std::byte> values,
                          cudaStream_t stream) {
  const DeviceScope scope(device_);
  await(indices, values, stream);
  state().scatter(indices, values);
}

}  // namespace pmgpu::detail
