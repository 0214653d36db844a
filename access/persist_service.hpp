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
class PersistService final : public FailureSource,
                             public std::enable_shared_from_this<PersistService> {
 public:
  struct Settings {
    std::string array_name;
    unsigned queues = 1;
    int numa_node = 0;
    /// How long a kernel waits for progress, and how long stop() does.
    std::chrono::milliseconds kernel_patience{};
    std::chrono::milliseconds host_patience{};
  };

  PersistService(std::shared_ptr<Store> store, std::shared_ptr<EditMemory> memory,
                 Settings settings);

  /// Holds the ring::HostQueue of each thread.
  [[nodiscard]] const std::shared_ptr<Mapping>& queues() const { return queues_; }

  void start();
  /// Waits for the threads, but not for ever: one that is stuck in the medium fails the store, is
  /// left behind, and keeps the namespace open until it returns.
  void stop() noexcept;

  [[nodiscard]] std::shared_ptr<void> lease();
  /// Of a kernel's complaint.
  void report_failure() const noexcept override;

 private:
  [[nodiscard]] ring::HostQueue& queue(unsigned index) const;
  void serve(ring::HostQueue& queue);
  bool serve_once(ring::HostQueue& queue, std::uint64_t& done, std::vector<Extent>& parts) const;
  bool rest(std::uint64_t idle_turns, std::chrono::steady_clock::time_point& idle_since);

  const std::shared_ptr<Store> store_;
  const std::shared_ptr<EditMemory> memory_;
  const Settings settings_;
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
