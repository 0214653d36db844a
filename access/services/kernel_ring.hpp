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
  /// Waits for that work, and ends the service.
  void close() noexcept;

 private:
  Workers& workers_;
  const std::shared_ptr<RingService> service_;
  Address host_queues_;
  Address kernel_queues_;
  ring::Link link_;

  std::mutex mutex_;  // guards the rest
  std::list<std::unique_ptr<Workers::Job>> launches_;
  std::shared_ptr<void> awake_for_good_;
  bool closed_ = false;
};

}  // namespace pmgpu::detail
