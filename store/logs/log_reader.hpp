#pragma once

#include <memory>
#include <mutex>

#include "store/logs/log_viewer.hpp"
#include "store/logs/slab_reader.hpp"

namespace pmgpu::detail {

/// Reads a log as it is at each call. Any thread may call it.
class LogReader {
 public:
  LogReader(const std::shared_ptr<Store>& store, const LogKey& key)
      : store_(store), name_(key.name), viewer_(store, key) {}

  [[nodiscard]] std::uint64_t first() { return viewer_.look().layout->first; }
  [[nodiscard]] std::uint64_t end();
  /// As Log::read().
  [[nodiscard]] RecordBuffer read(std::uint64_t first, std::uint64_t count);

 private:
  const std::shared_ptr<Store> store_;
  const std::string name_;
  LogViewer viewer_;

  std::mutex mutex_;  // guards the rest
  SlabReader slab_;
};

}  // namespace pmgpu::detail
