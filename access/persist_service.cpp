#include "access/persist_service.hpp"

#include <immintrin.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/numa.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {

PersistService::PersistService(std::shared_ptr<Store> store, std::shared_ptr<EditMemory> memory,
                               Settings settings)
    : store_(std::move(store)),
      memory_(std::move(memory)),
      settings_(std::move(settings)),
      queues_(Mapping::for_device(settings_.queues * sizeof(ring::HostQueue), settings_.numa_node)),
      process_(getpid()) {}

ring::HostQueue& PersistService::queue(unsigned index) const {
  return reinterpret_cast<ring::HostQueue*>(queues_->bytes().data())[index];
}

void PersistService::start() {
  const std::scoped_lock guard(mutex_);
  threads_.reserve(settings_.queues);
  for (; running_ < settings_.queues; ++running_) {
    try {
      threads_.emplace_back([self = shared_from_this(), &own = queue(running_)] {
        pthread_setname_np(pthread_self(), "pmgpu-persist");
        self->serve(own);
        const std::scoped_lock leaving(self->mutex_);
        --self->running_;
        self->changed_.notify_all();
      });
    } catch (const std::system_error& error) {
      fail(Errc::io, "cannot start the threads that persist array {}: {}",
           quote(settings_.array_name), error.what());
    }
  }
}

void PersistService::stop() noexcept {
  if (getpid() != process_) return;  // the threads' own references keep this from being destroyed
  report_failure();
  std::unique_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
  const auto all_gone = [&] { return running_ == 0; };
  const auto deadline = std::chrono::steady_clock::now() + settings_.host_patience;
  while (!changed_.wait_for(lock, 5 * kLookForFailure, all_gone) && !store_->has_failed()) {
    if (std::chrono::steady_clock::now() < deadline) continue;
    store_->fail_for_good(
        Error(Errc::timed_out, fmt::format("the medium has stalled while persisting array {}",
                                           quote(settings_.array_name))));
  }
  const bool stuck = !all_gone();
  lock.unlock();
  for (std::thread& thread : threads_) stuck ? thread.detach() : thread.join();
  threads_.clear();
}

std::shared_ptr<void> PersistService::lease() {
  std::unique_lock lock(mutex_);
  ++leases_;
  changed_.notify_all();
  lock.unlock();
  return {this, [self = shared_from_this()](void*) { --self->leases_; }};
}

void PersistService::report_failure() const noexcept {
  if (getpid() != process_) return;
  const auto complaint = static_cast<ring::Complaint>(std::atomic_ref(queue(0).complaint).load());
  if (complaint == ring::Complaint::stalled) {
    store_->fail_for_good(Error(
        Errc::timed_out,
        fmt::format("a kernel gave up waiting for array {} to be persisted: the medium has "
                    "stalled, or the kernel did not run on the stream that launch() was given",
                    quote(settings_.array_name))));
  } else if (complaint != ring::Complaint::none) {
    store_->fail_for_good(
        Error(Errc::invalid_argument,
              fmt::format("a kernel asked to persist elements outside its map of array {}",
                          quote(settings_.array_name))));
  }
}

void PersistService::serve(ring::HostQueue& queue) {
  std::uint64_t done = 0;
  try {
    store_->or_fail_for_good([&] {
      confine_thread_to(cpus_of_node(settings_.numa_node));
      std::vector<Extent> parts;
      std::chrono::steady_clock::time_point idle_since;
      for (std::uint64_t idle_turns = 0; rest(idle_turns, idle_since);) {
        idle_turns = serve_once(queue, done, parts) ? 0 : idle_turns + 1;
      }
    });
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the store has the cause
  }
  std::atomic_ref(queue.done).store(done | ring::kFailed, std::memory_order_release);
}

bool PersistService::serve_once(ring::HostQueue& queue, std::uint64_t& done,
                                std::vector<Extent>& parts) const {
  // A flush costs the same in any company, so its answer should not wait. A sync is for sharing.
  const bool is_copy = memory_->backing() == Backing::copy;
  const std::uint64_t most_slots = is_copy ? ring::kSlots : 128;
  // Kernels see progress only between rounds, even on a disk that writes 2 MiB a second.
  const std::uint64_t most_bytes =
      is_copy
          ? std::clamp<std::uint64_t>(settings_.kernel_patience.count() * 1_KiB, 256_KiB, 64_MiB)
          : 256_KiB;
  parts.clear();
  for (std::uint64_t bytes = 0; parts.size() < most_slots && bytes < most_bytes;) {
    const std::uint64_t ticket = done + parts.size();
    const ring::Slot slot{
        std::atomic_ref(queue.slots[ticket % ring::kSlots]).load(std::memory_order_acquire)};
    if (!slot.holds(ticket)) break;
    const Extent part{slot.offset(), slot.bytes()};
    if (part.bytes == 0 || !memory_->blocks().contains(part)) {
      fail(Errc::invalid_argument, "a kernel has overwritten the persist ring of array {}",
           quote(settings_.array_name));
    }
    parts.push_back(part);
    bytes += is_copy ? part.widened(kBlockBytes).bytes : part.bytes;
  }
  if (parts.empty()) return false;
  memory_->write_back(parts);
  store_->sync();
  done += parts.size();
  std::atomic_ref(queue.done).store(done, std::memory_order_release);
  return true;
}

/// False when it is time to end. A kernel that has long been silent is polled less eagerly.
bool PersistService::rest(std::uint64_t idle_turns,
                          std::chrono::steady_clock::time_point& idle_since) {
  constexpr std::uint64_t kTurnsPerLook = 512;
  if (idle_turns > 0) _mm_pause();
  if (idle_turns == 0 || idle_turns % kTurnsPerLook != 0) return !stopping_;
  const auto now = std::chrono::steady_clock::now();
  if (idle_turns == kTurnsPerLook) idle_since = now;
  if (leases_ == 0) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return leases_ > 0 || stopping_; });
    idle_since = std::chrono::steady_clock::now();
  } else if (now - idle_since > std::chrono::milliseconds(20)) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  } else {
    std::this_thread::yield();
  }
  return !stopping_;
}

}  // namespace pmgpu::detail
