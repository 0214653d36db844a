#include "gpu/kernels/launch.cuh"
#include "gpu/processor/gpu_processor.hpp"
#include "table/scan/lane_scan.hpp"

namespace pmgpu::detail::tables {
namespace {

constexpr unsigned kScanThreads = 128;
/// More would spill their local aggregates from the L2 cache.
constexpr unsigned kScanThreadsPerMultiprocessor = 512;

__device__ Word thread_number() { return (Word{blockIdx.x} * kScanThreads) + threadIdx.x; }

__global__ void __launch_bounds__(kScanThreads, kScanThreadsPerMultiprocessor / kScanThreads)
    scan_kernel(const ScanJob job) {
  if (thread_number() < job.workers) LaneScan(job, thread_number()).run();
}

__global__ void hand_in_kernel(const ScanJob job) {
  if (thread_number() < job.workers) LocalAggregates<kLanes>(job, thread_number()).hand_in();
}

__global__ void take_over_kernel(const GroupTable larger, const GroupTable smaller) {
  if (thread_number() <= smaller.index_mask) larger.take_over(smaller, thread_number());
}

__global__ void filter_kernel(const GroupFilter filter) {
  filter.run(thread_number(), filter.places(), Word{gridDim.x} * kScanThreads);
}

class GpuScanner final : public Scanner {
 public:
  explicit GpuScanner(GpuProcessor& gpu) : gpu_(gpu) {
    check_cuda(
        cudaDeviceGetAttribute(&multiprocessors_, cudaDevAttrMultiProcessorCount, gpu.device()),
        "count the GPU's multiprocessors");
  }

  [[nodiscard]] ScanShape shape(const Program& program) const override {
    return LaneScan::shape(program, most_threads());
  }
  void scan(const ScanJob& job) override { start("scan a table", scan_kernel, job.workers, job); }
  void hand_in(const ScanJob& job) override {
    start("gather a query's groups", hand_in_kernel, job.workers, job);
  }
  void take_over(const GroupTable& larger, const GroupTable& smaller) override {
    start("grow a query's groups", take_over_kernel, smaller.index_mask + 1, larger, smaller);
  }
  void filter(const GroupFilter& filter) override {
    start("filter a query's groups", filter_kernel, std::min(filter.places(), most_threads()),
          filter);
  }

 private:
  [[nodiscard]] std::uint64_t most_threads() const {
    return std::uint64_t{kScanThreadsPerMultiprocessor} * multiprocessors_;
  }

  template <class Kernel, class... Arguments>
  void start(std::string_view action, Kernel kernel, std::uint64_t threads,
             const Arguments&... arguments) {
    const DeviceScope scope(gpu_.device());
    launch(action, kernel,
           {static_cast<unsigned>(ceil_div(threads, kScanThreads)), kScanThreads, gpu_.stream()},
           arguments...);
  }

  GpuProcessor& gpu_;
  int multiprocessors_ = 0;
};

}  // namespace

std::unique_ptr<Scanner> make_gpu_scanner(Processor& processor) {
  return std::make_unique<GpuScanner>(dynamic_cast<GpuProcessor&>(processor));
}

}  // namespace pmgpu::detail::tables
