#pragma once

#include <array>
#include <mutex>

#include <pmgpu/medium.hpp>
#include <pmgpu/path.hpp>

#include "base/medium/bulk_io.hpp"

namespace pmgpu::detail {

/// Any thread may call it.
class Counters {
 public:
  void add(Path path, Mode direction, std::uint64_t bytes, IoTally tally) {
    const std::scoped_lock guard(mutex_);
    for (const Path account : {Path::automatic, path}) {
      PathCounters& counters = by_path_.at(static_cast<std::size_t>(account));
      (direction == Mode::read ? counters.bytes_read : counters.bytes_written) += bytes;
      counters.requests += tally.requests;
      counters.cache_hits += tally.cache_hits;
    }
  }

  /// Path::automatic gives the sum of all.
  [[nodiscard]] PathCounters of(Path path) const {
    const std::scoped_lock guard(mutex_);
    return by_path_.at(static_cast<std::size_t>(path));
  }

 private:
  mutable std::mutex mutex_;
  std::array<PathCounters, static_cast<std::size_t>(Path::staged) + 1> by_path_{};
};

}  // namespace pmgpu::detail
