#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "store/logs/log_layout.hpp"
#include "store/logs/record_buffer.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

/// Appends to a log. A small append is a frame in the slab, and one sync; a large one is a commit.
/// Any thread may call it.
class LogWriter {
 public:
  LogWriter(std::shared_ptr<Store> store, LogKey key)
      : store_(std::move(store)), key_(std::move(key)) {}
  LogWriter(const LogWriter&) = delete;
  LogWriter& operator=(const LogWriter&) = delete;
  /// Settles what it has appended, which gives that parity.
  ~LogWriter();

  /// Not of no records.
  std::uint64_t append(std::span<const RecordView> records);

 private:
  struct Request {
    std::span<const RecordView> records;
    std::optional<std::uint64_t> first;
    std::exception_ptr error;
  };

  void serve(std::span<Request* const> requests) noexcept;
  std::uint64_t write(std::span<const RecordView> records);
  /// Empty unless the log has a slab that takes them.
  std::optional<std::uint64_t> write_frame(std::span<const RecordView> records);
  /// False if there is no room for another.
  bool renew_slab(const Writer& writer, std::uint64_t next_frame);

  const std::shared_ptr<Store> store_;
  const LogKey key_;
  std::atomic<bool> has_appended_{false};

  std::mutex mutex_;  // guards the rest, and the requests
  std::condition_variable served_;
  std::vector<Request*> waiting_;
  bool is_serving_ = false;
};

/// For a change to a log. Throws Errc::busy if this thread has a Writer already, as in a progress
/// callback, whose caller would commit the log as it was before.
void require_free_for_log(Store& store, std::string_view name);

}  // namespace pmgpu::detail
