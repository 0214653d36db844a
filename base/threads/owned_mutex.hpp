#pragma once

#include <atomic>
#include <mutex>
#include <thread>

namespace pmgpu::detail {

/// A recursive mutex that tells its holder so, for code that a callback must not enter again.
class OwnedMutex {
 public:
  void lock() {
    mutex_.lock();
    enter();
  }
  [[nodiscard]] bool try_lock() {
    if (!mutex_.try_lock()) return false;
    enter();
    return true;
  }
  void unlock() {
    if (--depth_ == 0) owner_ = std::thread::id();
    mutex_.unlock();
  }
  [[nodiscard]] bool is_held_here() const { return owner_ == std::this_thread::get_id(); }

 private:
  void enter() {
    if (depth_++ == 0) owner_ = std::this_thread::get_id();
  }

  std::recursive_mutex mutex_;
  unsigned depth_ = 0;
  std::atomic<std::thread::id> owner_;
};

}  // namespace pmgpu::detail
