#include "base/workers.hpp"

#include <pthread.h>
#include <unistd.h>

#include <utility>

#include "base/error.hpp"
#include "base/numa.hpp"
#include "base/parallel.hpp"

namespace pmgpu::detail {
namespace {

[[noreturn]] void fail_inherited() {
  fail(Errc::invalid_argument,
       "this handle was made before the process forked; make it again here");
}

}  // namespace

Workers::Job::Job(Workers& workers, Steps steps) : workers_(workers), steps_(std::move(steps)) {
  if (workers_.inherited()) fail_inherited();
  const std::scoped_lock guard(workers_.shared_->mutex);
  workers_.shared_->queue.push_back(this);
  workers_.shared_->work_arrived.notify_one();
}

Workers::Job::~Job() {
  if (!workers_.inherited()) wait_quietly();
}

bool Workers::Job::done() const {
  if (workers_.inherited()) fail_inherited();
  const std::scoped_lock guard(workers_.shared_->mutex);
  return is_over();
}

void Workers::Job::wait_quietly() const {
  std::unique_lock lock(workers_.shared_->mutex);
  workers_.shared_->job_ended.wait(lock, [&] { return is_over(); });
}

void Workers::Job::wait() const {
  if (workers_.inherited()) fail_inherited();
  wait_quietly();
  if (failure_) std::rethrow_exception(failure_);
}

Workers::Workers(unsigned count, int numa_node) : process_(getpid()) {
  const std::vector<unsigned> cpus = cpus_of_node(numa_node);
  try {
    for (unsigned worker = 0; worker < count; ++worker) {
      shared_->threads.emplace_back([this, worker, cpus] {
        pthread_setname_np(pthread_self(), "pmgpu-io");
        confine_thread_to(cpus);
        keep_parallel_for_serial();
        serve(worker);
      });
    }
  } catch (const std::exception& error) {
    stop();
    fail(Errc::io, "cannot start {} threads for I/O: {}", count, error.what());
  }
}

Workers::~Workers() {
  if (inherited()) {
    [[maybe_unused]] const Shared* const left_alone = shared_.release();
  } else {
    stop();
  }
}

std::unique_ptr<Workers::Job> Workers::start_one(std::function<void()> only_step) {
  return start([step = std::move(only_step), begun = false]() mutable -> Step {
    if (std::exchange(begun, true)) return nullptr;
    return [&step](unsigned) { step(); };
  });
}

bool Workers::inherited() const { return getpid() != process_; }

void Workers::stop() {
  {
    const std::scoped_lock guard(shared_->mutex);
    shared_->stopping = true;
  }
  shared_->work_arrived.notify_all();
  for (std::thread& thread : shared_->threads) thread.join();
}

void Workers::serve(unsigned worker) {
  std::unique_lock lock(shared_->mutex);
  for (;;) {
    shared_->work_arrived.wait(lock, [&] { return shared_->stopping || !shared_->queue.empty(); });
    if (shared_->queue.empty()) return;
    Job& job = *shared_->queue.front();
    run_step(job, worker, lock);
    // The owner may destroy the job as soon as the lock is let go.
    if (job.is_over()) shared_->job_ended.notify_all();
  }
}

void Workers::run_step(Job& job, unsigned worker, std::unique_lock<std::mutex>& lock) {
  const std::uint64_t number = job.steps_begun_++;
  ++job.running_;
  try {
    if (const Step step = job.failure_ ? nullptr : job.steps_()) {
      shared_->work_arrived.notify_one();
      lock.unlock();
      step(worker);
    } else {
      job.queued_ = false;
      shared_->queue.pop_front();
    }
  } catch (...) {
    if (!lock.owns_lock()) lock.lock();
    if (!job.failure_ || number < job.failed_step_) {
      job.failure_ = std::current_exception();
      job.failed_step_ = number;
    }
  }
  if (!lock.owns_lock()) lock.lock();
  --job.running_;
}

}  // namespace pmgpu::detail
