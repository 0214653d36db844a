#include "access/services/kernel_ring.hpp"

#include <utility>

namespace pmgpu::detail {

KernelRing::KernelRing(Processor& processor, std::shared_ptr<RingService> service, Pollers pollers)
    : workers_(processor.workers()),
      service_(std::move(service)),
      host_queues_(processor.attach(service_->queues())) {
  const unsigned queues = service_->settings().queues;
  kernel_queues_ = processor.allocate(queues * sizeof(ring::KernelQueue),
                                      "the ring to " + service_->settings().task);
  processor.fill(kernel_queues_.get(), 0, queues * sizeof(ring::KernelQueue));
  processor.wait();
  const std::chrono::nanoseconds patience = service_->kernel_patience();
  link_ = {.host = reinterpret_cast<ring::HostQueue*>(host_queues_.get()),
           .kernel = reinterpret_cast<ring::KernelQueue*>(kernel_queues_.get()),
           .queues = queues,
           .fence_only = pollers == Pollers::none,
           .patience_ns = static_cast<std::uint64_t>(patience.count())};
  try {
    if (pollers == Pollers::threads) service_->start();
  } catch (...) {
    service_->stop();
    throw;
  }
}

Address ring_state(Processor& processor, std::uint64_t bytes) {
  Address state = processor.allocate(bytes, "the state of a ring");
  processor.fill(state.get(), 0, bytes);
  return state;
}

void KernelRing::settle(const std::function<void()>& wait_for_work) const {
  service_->require_own_process();
  try {
    service_->or_fail_for_good(wait_for_work);
  } catch (const Error&) {
    service_->require_sound();  // an earlier cause comes first
    throw;
  }
  service_->require_sound();
}

void KernelRing::wait_for_launches() {
  std::unique_lock lock(mutex_);
  const auto launches = launches_;
  lock.unlock();
  for (const auto& job : launches) job->wait();
}

void KernelRing::close() noexcept {
  if (std::exchange(closed_, true)) return;
  launches_.clear();
  service_->stop();
}

void KernelRing::launch(const std::function<void()>& give_work,
                        const std::function<Fence()>& mark) {
  std::unique_lock lock(mutex_);
  while (!launches_.empty() && launches_.front()->done()) launches_.pop_front();
  lock.unlock();
  auto awake = service_->keep_awake();

  // Work that was started before a failure needs the ring as well.
  std::exception_ptr failure;
  try {
    give_work();
  } catch (...) {
    failure = std::current_exception();
  }
  Fence work_done;
  try {
    service_->or_fail_for_good([&] { work_done = mark(); });
  } catch (...) {
    lock.lock();
    awake_for_good_ = std::move(awake);  // a kernel may be running, with no way to learn of its end
    throw;
  }
  auto job = workers_.start_each(
      [service = service_, work_done, awake = std::move(awake)]() mutable {
        auto held = std::move(awake);
        bool passed = true;
        service->or_fail_for_good([&] { passed = !work_done || work_done(); });
        if (passed) service->collect_fault();
        if (!passed) awake = std::move(held);
        return passed;
      },
      0, nullptr);
  lock.lock();
  launches_.push_back(std::move(job));
  if (failure) std::rethrow_exception(failure);
}

}  // namespace pmgpu::detail
