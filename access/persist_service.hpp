#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <pmgpu/detail/persist_ring.hpp>

#include "store/edit_memory.hpp"

namespace pmgpu::detail {

/// The host's side of a persist ring: a thread for each queue, which polls while a lease lives and
/// sleeps otherwise. Kernels wait for these threads, so they never call CUDA, nor wait for a thread
/// that might. Any thread may call it.
class PersistService : public std::enable_shared_from_this<PersistService> {
 public:
  PersistService(std::shared_ptr<Store> store, std::shared_ptr<EditMemory> memory,
                 std::string array_name, unsigned queues, int numa_node);
  PersistService(const PersistService&) = delete;
  PersistService& operator=(const PersistService&) = delete;
  ~PersistService() = default;

  /// Holds the ring::HostQueue of each thread.
  [[nodiscard]] const std::shared_ptr<Mapping>& queues() const { return queues_; }

  void start();
  /// Waits for the threads, but after a failure not for long: one that is stuck in the medium is
  /// left behind, and keeps the namespace open until it returns.
  void stop() noexcept;

  [[nodiscard]] std::shared_ptr<void> lease();
  /// Makes a kernel's complaint the store's failure.
  void hear_complaints() const noexcept;

 private:
  [[nodiscard]] ring::HostQueue& queue(unsigned index) const;
  void serve(ring::HostQueue& queue);
  bool serve_once(ring::HostQueue& queue, std::uint64_t& done, std::vector<Extent>& parts) const;
  bool rest(std::uint64_t idle_turns, std::chrono::steady_clock::time_point& idle_since);

  const std::shared_ptr<Store> store_;
  const std::shared_ptr<EditMemory> memory_;
  const std::string array_name_;
  const unsigned count_;
  const int numa_node_;
  const std::shared_ptr<Mapping> queues_;
  const pid_t process_;

  std::mutex mutex_;  // guards changes to the rest
  std::condition_variable changed_;
  std::atomic<unsigned> leases_{0};
  std::atomic<bool> stopping_{false};
  unsigned running_ = 0;
  std::vector<std::thread> threads_;
};

}  // namespace pmgpu::detail
