#include "access/services/ring_service.hpp"

#include <immintrin.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/os/numa.hpp"

namespace pmgpu::detail {

using std::chrono::milliseconds;

RingService::RingService(const Processor& processor, Settings settings,
                         std::shared_ptr<FailStop> outcome)
    : settings_(std::move(settings)),
      outcome_(std::move(outcome)),
      numa_node_(processor.numa_node()),
      host_patience_(std::clamp(processor.options().stall_timeout, milliseconds(1),
                                milliseconds(1'000'000'000))),
      kernel_patience_(processor.has_watchdog() ? std::min(host_patience_, milliseconds(1000))
                                                : host_patience_),
      charge_(processor.host_budget().charge(settings_.queues * sizeof(ring::HostQueue),
                                             "the ring to " + settings_.task)),
      queues_(Mapping::for_device(settings_.queues * sizeof(ring::HostQueue), numa_node_)),
      process_(getpid()) {}

ring::HostQueue& RingService::queue(unsigned index) const {
  return reinterpret_cast<ring::HostQueue*>(queues_->bytes().data())[index];
}

std::optional<ring::Slot> RingService::request(ring::HostQueue& queue, std::uint64_t ticket) {
  const ring::Slot slot{
      std::atomic_ref(queue.slots[ticket % ring::kSlots]).load(std::memory_order_acquire)};
  return slot.holds(ticket) ? std::optional(slot) : std::nullopt;
}

void RingService::start() {
  const std::scoped_lock guard(mutex_);
  threads_.reserve(settings_.queues);
  for (; running_ < settings_.queues; ++running_) {
    try {
      threads_.emplace_back([self = shared_from_this(), &own = queue(running_)] {
        pthread_setname_np(pthread_self(), self->settings_.thread_name);
        self->serve(own);
        const std::scoped_lock leaving(self->mutex_);
        --self->running_;
        self->changed_.notify_all();
      });
    } catch (const std::system_error& error) {
      fail(Errc::io, "cannot start the threads that {}: {}", settings_.task, error.what());
    }
  }
}

void RingService::stop() noexcept {
  if (getpid() != process_) return;  // the threads' own references keep this from being destroyed
  collect_fault();
  std::unique_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
  const auto all_gone = [&] { return running_ == 0; };
  const auto deadline = std::chrono::steady_clock::now() + host_patience_;
  while (!changed_.wait_for(lock, 5 * kLookForFailure, all_gone) && !outcome_->has_failed()) {
    if (std::chrono::steady_clock::now() < deadline) continue;
    outcome_->fail_for_good(
        Error(Errc::timed_out, fmt::format("cannot {}: the medium has stalled", settings_.task)));
  }
  const bool stuck = !all_gone();
  lock.unlock();
  for (std::thread& thread : threads_) stuck ? thread.detach() : thread.join();
  threads_.clear();
}

std::shared_ptr<void> RingService::keep_awake() {
  std::unique_lock lock(mutex_);
  ++kept_awake_;
  changed_.notify_all();
  lock.unlock();
  return {this, [self = shared_from_this()](void*) { --self->kept_awake_; }};
}

void RingService::or_fail_for_good(const std::function<void()>& call) const {
  outcome_->or_fail_for_good([&] {
    try {
      call();
    } catch (const std::exception&) {
      collect_fault();  // a kernel that was refused may well go on to crash
      throw;
    }
  });
}

void RingService::collect_fault() const noexcept {
  if (getpid() != process_) return;
  const auto fault = static_cast<ring::KernelFault>(std::atomic_ref(queue(0).fault).load());
  if (fault == ring::KernelFault::none) return;
  outcome_->fail_for_good(explain(fault, std::atomic_ref(queue(0).subject).load()));
}

void RingService::require_own_process() const {
  if (getpid() == process_) return;
  fail(Errc::invalid_argument, "a forked child cannot {} through its parent's handle",
       settings_.task);
}

void RingService::require_sound() const {
  require_own_process();
  collect_fault();
  if (const Error* const error = outcome_->cause()) throw Error(*error);
}

std::uint64_t RingService::done() const {
  return std::atomic_ref(queue(0).done).load(std::memory_order_acquire) & ~ring::kFailed;
}

void RingService::serve(ring::HostQueue& queue) {
  std::uint64_t done = 0;
  try {
    or_fail_for_good([&] {
      confine_thread_to(cpus_of_node(numa_node_));
      std::chrono::steady_clock::time_point idle_since;
      for (std::uint64_t idle_turns = 0; rest(idle_turns, idle_since);) {
        const std::uint64_t answered = answer(queue, done);
        done += answered;
        if (answered > 0) std::atomic_ref(queue.done).store(done, std::memory_order_release);
        idle_turns = answered > 0 ? 0 : idle_turns + 1;
      }
    });
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the cause is kept
  }
  std::atomic_ref(queue.done).store(done | ring::kFailed, std::memory_order_release);
}

/// False when it is time to end. A kernel that has long been silent is polled less eagerly.
bool RingService::rest(std::uint64_t idle_turns,
                       std::chrono::steady_clock::time_point& idle_since) {
  constexpr std::uint64_t kTurnsPerLook = 512;
  if (idle_turns > 0) _mm_pause();
  if (idle_turns == 0 || idle_turns % kTurnsPerLook != 0) return !stopping_;
  const auto now = std::chrono::steady_clock::now();
  if (idle_turns == kTurnsPerLook) idle_since = now;
  if (kept_awake_ == 0) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return kept_awake_ > 0 || stopping_; });
    idle_since = std::chrono::steady_clock::now();
  } else if (now - idle_since > milliseconds(20)) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  } else {
    std::this_thread::yield();
  }
  return !stopping_;
}

}  // namespace pmgpu::detail
