#pragma once

#include <cstdint>
#include <vector>

#include "table/compile/plan.hpp"
#include "table/scan/scanner.hpp"

namespace pmgpu::detail::tables {

/// Finished groups on the host. Each is its key words and then its accumulators.
struct Groups {
  std::vector<Word> words;
  std::uint64_t count = 0;
  std::uint64_t left_out = 0;  ///< since they are past the limit
  Budget::Charge charge;
};

/// The memory of one scan's groups and workers. It borrows its arguments.
class GroupStore {
 public:
  /// Sizes itself for `rows` rows in `blocks` blocks, within half of the budget that is left.
  GroupStore(Processor& processor, Scanner& scanner, const Plan& plan, const Program& program,
             std::uint64_t rows, std::uint64_t blocks);
  GroupStore(const GroupStore&) = delete;
  GroupStore& operator=(const GroupStore&) = delete;
  ~GroupStore();

  /// The window's fields are the caller's to set.
  [[nodiscard]] ScanJob& job() { return job_; }
  /// Waits for the processor.
  [[nodiscard]] ScanStatus status() const;
  /// For workers that stopped because they wanted room.
  void grow();
  /// After the last window, and before the two below.
  void finish() { scanner_.hand_in(job_); }
  [[nodiscard]] Word rows_in_use() const;
  [[nodiscard]] Groups collect() const;

 private:
  void plan_workers(const ScanShape& shape, std::uint64_t blocks, Word most_groups);
  /// Zeroed.
  [[nodiscard]] Address allocate(std::uint64_t bytes, std::string_view purpose) const;
  void make_table(Word capacity);

  Processor& processor_;
  Scanner& scanner_;
  const Plan& plan_;
  ScanJob job_;
  bool is_dense_ = false;
  Word most_rows_ = 0;  // that a hashed table can ever need
  Word headroom_ = 0;   // the rows that all workers may take in one step each
  Address status_, aggregates_, scratch_, table_;
};

}  // namespace pmgpu::detail::tables
