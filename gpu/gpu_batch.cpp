#include <pmgpu/batch.cuh>

#include "access/rows/update_logs.hpp"
#include "base/error.hpp"
#include "gpu/kernels/sort_kernels.hpp"
#include "gpu/processor/cuda_calls.hpp"
#include "gpu/processor/gpu_processor.hpp"

namespace pmgpu {

using namespace detail;

namespace {

class StreamSorter final : public UpdateSorter {
 public:
  StreamSorter(int device, cudaStream_t stream) : scope_(device), stream_(stream) {
    require_no_capture(stream, kAction);
  }

  UpdateTally take_tally(const UpdateLog& log) override {
    UpdateTally tally;
    check_cuda(cudaMemcpyAsync(&tally, log.tally, sizeof tally, cudaMemcpyDeviceToHost, stream_),
               kAction);
    check_cuda(cudaMemsetAsync(log.tally, 0, sizeof tally, stream_), kAction);
    check_cuda(cudaStreamSynchronize(stream_), kAction);
    return tally;
  }

  void sort(const UpdateLog& log, std::uint64_t count, std::span<std::byte> scratch,
            std::uint64_t* indices, std::byte* values) override {
    launch_sort(log, count, scratch, indices, values, stream_);
    check_cuda(cudaStreamSynchronize(stream_), kAction);
  }

 private:
  static constexpr std::string_view kAction = "collect the updates of a batch";

  DeviceScope scope_;
  cudaStream_t stream_;
};

}  // namespace

Batch::Batch(const Gpu& gpu, const Namespace& ns)
    : device_(gpu.processor()->device()),
      state_(std::make_unique<UpdateLogs>(gpu.processor(), store_of(ns),
                                          [device = device_](std::uint64_t count) {
                                            const DeviceScope scope(device);
                                            return sort_scratch_bytes(count);
                                          })) {}

Batch::Batch(Batch&&) noexcept = default;
Batch& Batch::operator=(Batch&&) noexcept = default;
Batch::~Batch() = default;

UpdateLogs& Batch::logs() const {
  if (!state_) fail(Errc::invalid_argument, "this batch has been moved from");
  return *state_;
}

UpdateLog Batch::add_as(const ElementType& type, std::string_view name, std::uint64_t capacity,
                        bool rows) {
  return logs().add(name, type, rows ? UpdateUnit::row : UpdateUnit::element, capacity);
}

std::uint64_t Batch::commit(cudaStream_t stream) {
  StreamSorter sorter(device_, stream);
  try {
    require_no_earlier_failure("commit a batch");
  } catch (const Error&) {
    logs().discard(sorter);
    throw;
  }
  return logs().commit(sorter);
}

void Batch::discard(cudaStream_t stream) {
  StreamSorter sorter(device_, stream);
  logs().discard(sorter);
}

}  // namespace pmgpu
