#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <pmgpu/detail/persist_ring.hpp>

#include "access/processor/processor.hpp"
#include "store/fail_stop.hpp"

namespace pmgpu::detail {

/// The host's side of a ring: a thread for each queue, which polls while it is kept awake and
/// sleeps otherwise. Kernels wait for these threads, so they never call CUDA, nor wait for a thread
/// that might. Any thread may call it.
class RingService : public std::enable_shared_from_this<RingService> {
 public:
  struct Settings {
    /// Such as "persist array 'x'", for messages.
    std::string task;
    const char* thread_name = nullptr;
    unsigned queues = 1;
  };

  /// Its failures go to `outcome`.
  RingService(const Processor& processor, Settings settings, std::shared_ptr<FailStop> outcome);
  RingService(const RingService&) = delete;
  RingService& operator=(const RingService&) = delete;
  virtual ~RingService() = default;

  [[nodiscard]] const Settings& settings() const { return settings_; }
  /// How long a kernel waits for progress.
  [[nodiscard]] std::chrono::milliseconds kernel_patience() const { return kernel_patience_; }
  /// Holds the ring::HostQueue of each thread.
  [[nodiscard]] const std::shared_ptr<Mapping>& queues() const { return queues_; }

  void start();
  /// Waits for the threads, but not for ever: one that is stuck in the medium is a failure, is left
  /// behind, and keeps the namespace open until it returns.
  void stop() noexcept;
  [[nodiscard]] std::shared_ptr<void> keep_awake();

  /// Runs `call`, whose failure is also this service's for good.
  void or_fail_for_good(const std::function<void()>& call) const;
  /// Makes a kernel's fault such a failure.
  void collect_fault() const noexcept;
  /// Throws in a forked child, which has no threads.
  void require_own_process() const;
  /// The same, and the first failure or a kernel's fault.
  void require_sound() const;

 protected:
  /// Empty until a kernel has posted it.
  static std::optional<ring::Slot> request(ring::HostQueue& queue, std::uint64_t ticket);

  /// Does some of the requests from ticket `first` on, and returns how many.
  virtual std::uint64_t answer(ring::HostQueue& queue, std::uint64_t first) = 0;
  [[nodiscard]] virtual Error explain(ring::KernelFault fault, std::uint64_t subject) const = 0;
  /// The count of the first queue.
  [[nodiscard]] std::uint64_t done() const;
  [[nodiscard]] std::chrono::milliseconds host_patience() const { return host_patience_; }

 private:
  [[nodiscard]] ring::HostQueue& queue(unsigned index) const;
  void serve(ring::HostQueue& queue);
  bool rest(std::uint64_t idle_turns, std::chrono::steady_clock::time_point& idle_since);

  const Settings settings_;
  const std::shared_ptr<FailStop> outcome_;
  const int numa_node_;
  const std::chrono::milliseconds host_patience_;
  const std::chrono::milliseconds kernel_patience_;
  const Budget::Charge charge_;
  const std::shared_ptr<Mapping> queues_;
  const pid_t process_;

  std::mutex mutex_;  // guards changes to the rest
  std::condition_variable changed_;
  std::atomic<unsigned> kept_awake_{0};
  std::atomic<bool> stopping_{false};
  unsigned running_ = 0;
  std::vector<std::thread> threads_;
};

}  // namespace pmgpu::detail
