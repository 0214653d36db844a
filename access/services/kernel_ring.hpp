#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include "access/services/ring_service.hpp"
#include "base/threads/workers.hpp"

namespace pmgpu::detail {

/// With none, the ring carries only faults.
enum class Pollers : bool { none, threads };

/// A service as kernels reach it, and what keeps it awake for them. Any thread may call
/// launch(). The processor outlives it.
class KernelRing {
 public:
  KernelRing(Processor& processor, std::shared_ptr<RingService> service, Pollers pollers);
  KernelRing(const KernelRing&) = delete;
  KernelRing& operator=(const KernelRing&) = delete;
  ~KernelRing() { close(); }

  [[nodiscard]] const ring::Link& link() const { return link_; }
  [[nodiscard]] const std::shared_ptr<RingService>& service() const { return service_; }

  /// The ring serves the work that `give_work` starts, until the fence that `mark` then makes.
  void launch(const std::function<void()>& give_work, const std::function<Fence()>& mark);
  /// Runs a wait for such work, and throws the first failure of that or of the service.
  void settle(const std::function<void()>& wait_for_work) const;
  /// For all that have been made by now.
  void wait_for_launches();
  /// Waits for that work, and ends the service.
  void close() noexcept;

 private:
  Workers& workers_;
  const std::shared_ptr<RingService> service_;
  Address host_queues_;
  Address kernel_queues_;
  ring::Link link_;

  std::mutex mutex_;  // guards the rest
  std::list<std::shared_ptr<Workers::Job>> launches_;
  std::shared_ptr<void> awake_for_good_;
  bool closed_ = false;
};

/// Zeroed memory of the processor's, once a ring has been made after it.
Address ring_state(Processor& processor, std::uint64_t bytes);

}  // namespace pmgpu::detail
