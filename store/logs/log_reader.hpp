#pragma once

#include <memory>
#include <mutex>

#include "store/logs/log_layout.hpp"
#include "store/logs/slab_reader.hpp"

namespace pmgpu::detail {

/// Reads a log as it is at each call, and holds no space between calls. Any thread may call it.
class LogReader {
 public:
  LogReader(std::shared_ptr<Store> store, LogKey key)
      : store_(std::move(store)), key_(std::move(key)) {}

  [[nodiscard]] std::uint64_t first() { return look().layout->first; }
  [[nodiscard]] std::uint64_t end();
  /// As Log::read().
  [[nodiscard]] RecordBuffer read(std::uint64_t first, std::uint64_t count);

 private:
  /// The log of one commit, whose space it keeps.
  struct View {
    std::shared_ptr<const void> pin;
    std::shared_ptr<const ObjectRecord> object;
    std::shared_ptr<const LogLayout> layout;
  };

  [[nodiscard]] View look();
  /// Under the mutex.
  [[nodiscard]] const RecordBuffer& slab_records(const View& view);

  const std::shared_ptr<Store> store_;
  const LogKey key_;

  std::mutex mutex_;  // guards the rest
  std::weak_ptr<const ObjectRecord> laid_out_;
  std::shared_ptr<const LogLayout> layout_;  // of that
  SlabReader slab_;
};

/// The one that its logs are read from: the newest, unless it shows a snapshot.
std::shared_ptr<const Catalog> catalog_for_logs(Store& store);

}  // namespace pmgpu::detail
