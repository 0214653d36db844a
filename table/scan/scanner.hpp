#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "access/processor/processor.hpp"
#include "table/scan/group_sort.hpp"
#include "table/scan/scan_job.hpp"

namespace pmgpu::detail::tables {

/// How a processor shares out a scan. Sizes are each worker's.
struct ScanShape {
  std::uint64_t most_workers = 0;
  std::uint64_t team = 1;  ///< workers come in multiples of it
  std::uint64_t rows_at_once = 0;
  std::uint64_t teams_per_block = 1;  ///< that one block keeps busy
  std::uint64_t cache_bytes = 0;      ///< worth giving to its own accumulators
  std::uint64_t scratch_bytes = 0;
};

/// The part of a query that exists once for each processor. A call may just give it the work.
class Scanner {
 public:
  Scanner() = default;
  Scanner(const Scanner&) = delete;
  Scanner& operator=(const Scanner&) = delete;
  virtual ~Scanner() = default;

  [[nodiscard]] virtual ScanShape shape(const Program& program) const = 0;
  /// Each worker goes on from where it stopped in this window.
  virtual void scan(const ScanJob& job) = 0;
  virtual void hand_in(const ScanJob& job) = 0;
  virtual void take_over(const GroupTable& larger, const GroupTable& smaller) = 0;
  virtual void filter(const GroupFilter& filter) = 0;
  /// None where sorting is left to the host.
  [[nodiscard]] virtual std::optional<std::uint64_t> scratch_to_sort(Word /*groups*/) const {
    return std::nullopt;
  }
  virtual void sort(const GroupSort& /*groups*/, std::span<std::byte> /*scratch*/) {}
};

std::unique_ptr<Scanner> make_cpu_scanner();
/// It borrows the processor, which is a GPU.
std::unique_ptr<Scanner> make_gpu_scanner(Processor& processor);

}  // namespace pmgpu::detail::tables
