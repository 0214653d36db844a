#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace pmgpu::detail {

/// What has been promised of each log's capacity, by its id. Any thread may call it, and it
/// outlives its grants.
class RoomGrants {
 public:
  [[nodiscard]] std::uint64_t total(const std::string& id) const {
    const std::scoped_lock guard(mutex_);
    const auto found = bytes_.find(id);
    return found != bytes_.end() ? found->second : 0;
  }

  /// It counts while the result lives.
  [[nodiscard]] std::shared_ptr<void> add(const std::string& id, std::uint64_t bytes) {
    std::unique_lock lock(mutex_);
    bytes_[id] += bytes;
    lock.unlock();
    return {nullptr, [this, id, bytes](void*) {
              const std::scoped_lock guard(mutex_);
              bytes_[id] -= bytes;
              if (bytes_[id] == 0) bytes_.erase(id);
            }};
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::uint64_t> bytes_;
};

}  // namespace pmgpu::detail
