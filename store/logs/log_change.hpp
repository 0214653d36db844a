#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "store/logs/log_layout.hpp"
#include "store/logs/record_buffer.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

/// One commit to a log. It borrows its Writer.
class LogChange {
 public:
  LogChange(const Writer& writer, std::string name);

  /// Moves the slab's records to a segment, with `appended` behind them, and drops the slab.
  /// Appends wait from now on. Returns the number that follows the slab's.
  std::uint64_t settle(std::span<const RecordView> appended = {},
                       IfStuck if_stuck = IfStuck::leave_pending);
  /// After settle().
  void open_slab(std::uint64_t bytes);
  /// Of the records before `first`, which the log has had.
  void cut_off(std::uint64_t first);
  void commit();

 private:
  [[nodiscard]] RecordBuffer take_slab(IfStuck if_stuck);
  void add_segment(const LogLayout& layout, const RecordBuffer& of_slab,
                   std::span<const RecordView> appended);
  void remove(const Segment& segment);

  const Writer& writer_;
  const std::string name_;
  const std::shared_ptr<ObjectRecord> log_;
  std::shared_ptr<OpenSlab> settled_;
  std::unique_lock<std::mutex> appends_;  // to that
  std::shared_ptr<OpenSlab> opened_;
};

/// Settles every slab, since a slab neither moves nor stands still for a snapshot. Returns why some
/// stay.
std::vector<Error> settle_logs(const Writer& writer, IfStuck if_stuck = IfStuck::leave_pending);

}  // namespace pmgpu::detail
