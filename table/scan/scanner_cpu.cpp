#include "base/stopwatch.hpp"
#include "base/threads/parallel.hpp"
#include "table/scan/scanner.hpp"
#include "table/scan/vector_scan.hpp"

namespace pmgpu::detail::tables {
namespace {

// The same scan, compiled for three generations of SIMD.
[[gnu::flatten, gnu::target("avx512f,avx512dq,avx512vl,avx512bw,bmi2")]] void scan_with_avx512(
    const ScanJob& job, Word worker) {
  VectorScan(job, worker).run();
}
[[gnu::flatten, gnu::target("avx2,bmi2")]] void scan_with_avx2(const ScanJob& job, Word worker) {
  VectorScan(job, worker).run();
}
void scan_with_sse2(const ScanJob& job, Word worker) { VectorScan(job, worker).run(); }

auto best_scan() {
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")) return scan_with_sse2;
  const bool has_avx512 = __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
  return has_avx512 ? scan_with_avx512 : scan_with_avx2;
}

class CpuScanner final : public Scanner {
 public:
  [[nodiscard]] ScanShape shape(const Program& program) const override {
    return {.most_workers = thread_count(),
            .rows_at_once = kVectorRows,
            .cache_bytes = 4_MiB,
            .scratch_bytes = VectorScan::slots_for(program) * sizeof(VectorScan::Slot)};
  }
  // Ctrl-C is seen only between slices, and a block's cost depends on the query, so they are cut by
  // time. Each worker goes on from where it stopped.
  void scan(const ScanJob& job) override {
    constexpr double kSliceSeconds = 0.05;
    ScanJob slice = job;
    for (slice.block_count = 0; slice.block_count < job.block_count;) {
      slice.block_count =
          std::min(job.block_count, slice.block_count + (job.workers * slice_blocks_));
      const Stopwatch watch;
      parallel_for(job.workers, 1,
                   [&, run = best_scan()](Word worker, Word) { run(slice, worker); });
      if (job.groups.status->wants_room != 0) return;
      slice_blocks_ = watch.seconds() < kSliceSeconds ? std::min(2 * slice_blocks_, job.block_count)
                                                      : (slice_blocks_ + 1) / 2;
    }
  }
  void hand_in(const ScanJob& job) override {
    parallel_for(job.workers, 1,
                 [&](Word worker, Word) { LocalAggregates<1>(job, worker).hand_in(); });
  }
  void take_over(const GroupTable& larger, const GroupTable& smaller) override {
    parallel_for(smaller.index_mask + 1, 65'536, [&](Word begin, Word end) {
      for (Word place = begin; place < end; ++place) larger.take_over(smaller, place);
    });
  }
  void filter(const GroupFilter& filter) override {
    parallel_for(filter.places(), 16'384, [&](Word begin, Word end) { filter.run(begin, end, 1); });
  }

 private:
  std::uint32_t slice_blocks_ = 1;  // for each worker
};

}  // namespace

std::unique_ptr<Scanner> make_cpu_scanner() { return std::make_unique<CpuScanner>(); }

}  // namespace pmgpu::detail::tables
