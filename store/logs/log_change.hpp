#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "store/logs/new_segments.hpp"
#include "store/logs/segments.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

/// One commit to a log. It borrows its Writer.
class LogChange {
 public:
  LogChange(const Writer& writer, std::string name);

  /// As the commit will leave it.
  [[nodiscard]] ObjectRecord& object() { return *log_; }
  /// Moves the slab's records to a segment, and drops the slab. Appends wait from now on.
  void settle(IfStuck if_stuck = IfStuck::leave_pending);
  /// Both settle first, and return the number of the first new record.
  std::uint64_t append(std::span<const NewRecord> records, const RecordSource& source = {});
  std::uint64_t append(std::vector<WrittenSegment> segments);
  /// After settle().
  void open_slab(std::uint64_t bytes);
  void remove(const Segment& segment);
  /// If it has added segments, a second commit may merge the last.
  void commit();

 private:
  [[nodiscard]] LogVersion version() const { return {writer_.store(), name_, *log_}; }
  [[nodiscard]] RecordBuffer take_slab(const LogLayout& layout, IfStuck if_stuck);
  std::uint64_t add(std::vector<WrittenSegment> segments);
  void publish();
  void merge_segments() const;

  const Writer& writer_;
  const std::string name_;
  std::shared_ptr<ObjectRecord> log_;
  std::shared_ptr<OpenSlab> settled_;
  std::unique_lock<std::mutex> appends_;  // to that
  std::shared_ptr<OpenSlab> opened_;
  std::uint64_t end_ = 0;  // once it is settled
  bool has_new_segments_ = false;
};

/// It commits only if the log has a slab.
void settle_log(const Writer& writer, const std::string& name,
                IfStuck if_stuck = IfStuck::leave_pending);
/// Settles every slab, since a slab neither moves nor stands still for a snapshot. Returns why some
/// stay.
std::vector<Error> settle_logs(const Writer& writer, IfStuck if_stuck = IfStuck::leave_pending);

}  // namespace pmgpu::detail
