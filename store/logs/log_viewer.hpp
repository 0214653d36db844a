#pragma once

#include <memory>
#include <mutex>

#include "store/logs/log_layout.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

/// The log of one commit, whose space it keeps.
struct LogView {
  std::shared_ptr<const void> pin;
  std::shared_ptr<const ObjectRecord> object;
  std::shared_ptr<const LogLayout> layout;
};

/// Gives a log as it is at each call, and holds no space between calls. Any thread may call it.
class LogViewer {
 public:
  LogViewer(std::shared_ptr<Store> store, LogKey key)
      : store_(std::move(store)), key_(std::move(key)) {}

  [[nodiscard]] LogView look();

 private:
  const std::shared_ptr<Store> store_;
  const LogKey key_;

  std::mutex mutex_;  // guards the rest
  std::weak_ptr<const ObjectRecord> laid_out_;
  std::shared_ptr<const LogLayout> layout_;  // of that
};

/// The one that its logs are read from: the newest, unless it shows a snapshot.
std::shared_ptr<const Catalog> catalog_for_logs(Store& store);

}  // namespace pmgpu::detail
