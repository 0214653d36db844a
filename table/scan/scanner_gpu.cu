#include "gpu/kernels/launch.cuh"
#include "gpu/kernels/sort_kernels.hpp"
#include "gpu/processor/gpu_processor.hpp"
#include "table/scan/lane_scan.hpp"

namespace pmgpu::detail::tables {
namespace {

constexpr unsigned kScanThreads = 128;
/// More would spill their local aggregates from the L2 cache.
constexpr unsigned kScanThreadsPerMultiprocessor = 512;
/// Of a thread block. The L1 cache has what is left.
constexpr std::uint64_t kMostSharedBytes = 40_KiB;

__device__ Word thread_number() { return (Word{blockIdx.x} * kScanThreads) + threadIdx.x; }

/// A store to global memory goes through to the L2 cache, whose speed then limits the scan. So the
/// slots lie in shared memory, unless they are too many.
template <bool kSharesSlots>
__global__ void __launch_bounds__(kScanThreads, kScanThreadsPerMultiprocessor / kScanThreads)
    scan_kernel(const ScanJob job) {
  extern __shared__ Word shared_slots[];  // NOLINT(*-avoid-c-arrays, *-redundant-declaration)
  Word* const warp_slots =
      shared_slots + (threadIdx.x / kLanes * kLanes * LaneScan::slot_words(job.program));
  if (thread_number() < job.workers)
    LaneScan(job, thread_number(), kSharesSlots ? warp_slots : nullptr).run();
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

__global__ void load_digits_kernel(const GroupSort groups, unsigned digit) {
  if (thread_number() < groups.count) groups.load(thread_number(), digit);
}

__global__ void move_groups_kernel(const GroupSort groups) {
  if (thread_number() < groups.count) groups.move(thread_number());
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
  void scan(const ScanJob& job) override {
    const std::uint64_t slot_bytes =
        kScanThreads * LaneScan::slot_words(job.program) * sizeof(Word);
    if (slot_bytes > kMostSharedBytes)
      return start("scan a table", scan_kernel<false>, {job.workers}, job);
    start("scan a table", scan_kernel<true>, {job.workers, slot_bytes}, job);
  }
  void hand_in(const ScanJob& job) override {
    start("gather a query's groups", hand_in_kernel, {job.workers}, job);
  }
  void take_over(const GroupTable& larger, const GroupTable& smaller) override {
    start("grow a query's groups", take_over_kernel, {smaller.index_mask + 1}, larger, smaller);
  }
  void filter(const GroupFilter& filter) override {
    start("filter a query's groups", filter_kernel, {std::min(filter.places(), most_threads())},
          filter);
  }
  [[nodiscard]] std::optional<std::uint64_t> scratch_to_sort(Word groups) const override {
    const DeviceScope scope(gpu_.device());
    return sort_scratch_bytes(groups);
  }
  void sort(const GroupSort& groups, std::span<std::byte> scratch) override {
    const DeviceScope scope(gpu_.device());
    for (unsigned digit = groups.digit_count(); digit-- > 0;) {
      start("sort a query's groups", load_digits_kernel, {groups.count}, groups, digit);
      const SortedIndices sorted = launch_index_sort({groups.digits, groups.order}, groups.count,
                                                     ~Word{0}, scratch, gpu_.stream());
      if (sorted.positions == groups.order) continue;
      check_cuda(
          cudaMemcpyAsync(groups.order, sorted.positions, groups.count * sizeof *groups.order,
                          cudaMemcpyDefault, gpu_.stream()),
          "sort a query's groups");
    }
    start("sort a query's groups", move_groups_kernel, {groups.count}, groups);
  }

 private:
  struct Size {
    std::uint64_t threads = 0;
    std::uint64_t shared_bytes = 0;
  };

  [[nodiscard]] std::uint64_t most_threads() const {
    return std::uint64_t{kScanThreadsPerMultiprocessor} * multiprocessors_;
  }

  template <class Kernel, class... Arguments>
  void start(std::string_view action, Kernel kernel, Size size, const Arguments&... arguments) {
    const DeviceScope scope(gpu_.device());
    launch(action, kernel,
           {static_cast<unsigned>(ceil_div(size.threads, kScanThreads)), kScanThreads,
            gpu_.stream(), false, size.shared_bytes},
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
